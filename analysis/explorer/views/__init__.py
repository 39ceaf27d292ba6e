"""Each panel of the page is a function of what is `Chosen`. There is a module for each of the page's five views."""

from gpexp.analysis.explorer.views import birth, generation, program, run, schema, schema_editing

PANELS = {
    panel.__name__: panel
    for module in (run, generation, program, birth, schema_editing, schema)
    for panel in module.PANELS
}
