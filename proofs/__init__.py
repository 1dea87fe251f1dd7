"""The place for checks of rules and schedules. It may import the IR, and nothing else of ours."""
