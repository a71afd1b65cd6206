"""The stages as Faust agents. Imports run `worker`, then `models` and `roles`, `runtime`, `bus`."""
