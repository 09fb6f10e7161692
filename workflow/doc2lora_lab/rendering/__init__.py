"""Tables and figures, drawn from summaries alone."""
