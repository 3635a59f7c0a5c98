"""The risks in the configuration of a project, before they become incidents."""
