"""Judge actions and record them on the chain. This package returns values and never prints. Start at `recorder`.

- `caller` says who asks, and `actions` and `places` describe what is asked for.
- `describing` classifies and redacts an action.
- `judging` decides on it, with `rule_memory`, `holds` (kills and breakers) and `confinement`.
- `approval` seeks an approval, with `questions`, `grants` (requests), `standing` (grants that last) and `notifying`.
- `answering` lets a person answer a request, and `agent_check` keeps an agent from doing so.
- `routes`, `hooked` and `announced` tie a call to its earlier events.
- `commands` and `file_writes` carry out an action for callers that run it themselves.
- `recording`, `withholding` and `effects` prepare the outcome, and `background` starts the worker.
"""
