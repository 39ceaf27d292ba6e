// Asking for a panel. The answer may say that it is `waiting` for slow work, or why it is `missing`.

export async function ask(name, asked) {
  const request = { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(asked) };
  try {
    const response = await fetch(`panels/${name}`, request);
    if (response.ok) return await response.json();
    const causes = {
      403: "The explorer has been started again. Open the address that it printed.",
      413: "That is too long.",
    };
    return { missing: causes[response.status] ?? "gpexp failed here, which is a fault of its own. The terminal has the details." };
  } catch {
    return { missing: "The explorer has stopped. Start it again with gpexp explore." };
  }
}
