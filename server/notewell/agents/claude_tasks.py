"""Claude Code's list of tasks, which hooks and transcripts show one change at a time."""

import re


def changed_tasks(tool: str, given: object, result: object) -> dict[str, str]:
    """As `Event.tasks`. Only the result says which id a new task got."""
    if not isinstance(given, dict) or (isinstance(result, dict) and result.get("success") is False):
        return {}
    subject, id = str(given.get("subject") or ""), given.get("taskId")
    if tool.lower() == "taskcreate":
        task, said = result.get("task") if isinstance(result, dict) else None, re.match(r"Task #(\w+)", str(result))
        id = task.get("id") if isinstance(task, dict) else said and said[1]
    elif tool.lower() != "taskupdate":
        return {}
    if id and given.get("status") in ("completed", "deleted"):
        return {str(id): ""}
    return {str(id): subject} if id and subject else {}
