"""What figures share: the `gathering` of data, the `theme` and `style`, kinds of `plots`, and drawing `trees`."""
