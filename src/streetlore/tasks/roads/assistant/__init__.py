"""The mapping assistant: it suggests roads to a mapper, who accepts or rejects each one."""
