"""The `faultferry` command, and the parts that the sites' commands share."""
