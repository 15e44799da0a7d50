"""An explanation's tables and sentences, alike in the terminal and on the page."""

from psych_envs.core.text import Table, figure_text
from psych_envs.explain.findings import Findings
from psych_envs.explain.local import Explanation

ROWS = 10


def headline(found: Findings) -> str:
    """Whose decision it is, what the policy does, and for a real patient what is recommended."""
    decision = found["decision"]
    sentences = [
        f"For {decision['about']}, the policy chooses: {decision['action']}.",
        "That is its own choice, before any safety limit.",
    ]
    if advice := found.get("recommendation"):
        verdict = advice["action"] or f"none, since {advice['refusal']}"
        remarks = [f"({text})" for text in (advice["limit"], *advice["notes"]) if text]
        sentences.append(" ".join(["The recommendation is:", verdict, *remarks]) + ".")
    return " ".join(sentences)


def ratings_table(found: Findings) -> list[Table]:
    """The policy's rating of each action, if it has any."""
    kind, ratings = found["decision"]["rating"], found["decision"]["ratings"]
    if not ratings:
        return []
    size = max(map(abs, ratings.values()))
    ranked = sorted(ratings, key=lambda action: -ratings[action])
    rows = [(name, figure_text(ratings[name], kind == "probability", size)) for name in ranked]
    note = "A value is the agent's estimate of the discounted return." if kind == "value" else ""
    if len(set(ratings.values())) == 1:
        note = "All are rated alike: the policy never met this state, and its choice is arbitrary."
    return [Table("The actions", ("Action", kind.capitalize()), rows, note)]


def lime_table(explanation: Explanation) -> Table | str:
    """The largest contributions, or only the verdict if there are none."""
    if explanation["fit"] is None:
        return f"{explanation['action']}: {explanation['verdict']}"
    rows = [(p["text"], f"{p['contribution']:+z.3g}") for p in explanation["contributions"][:ROWS]]
    title = f"LIME for “{explanation['action']}”: contributions to {explanation['target']}"
    return Table(title, ("Field", "Contribution"), rows, explanation["verdict"])


def importance_table(found: Findings) -> Table:
    """Permutation importance with its direction, beside attention if there is any."""
    continuous, attends = found["continuous"], found["importance"][0]["attention"] is not None
    rows = []
    for row in found["importance"]:
        effects = row["effects"]
        action = max(effects, key=lambda a: abs(effects[a]) if continuous else effects[a])
        direction = (
            f"{'more' if effects[action] > 0 else 'less'} {action}" if continuous else action
        )
        rows.append(
            [
                row["label"],
                row["field"],
                figure_text(row["importance"], not continuous),
                direction if row["importance"] else "",
                *([figure_text(row["attention"], True)] if attends else []),
            ]
        )
    size = "Mean change in the action" if continuous else "Decisions changed"
    header = ["Field", "Name", size, "Higher values favour", *["Attention"] * attends]
    title = f"Permutation importance over {found['visits']:,} simulated visits"
    return Table(title, header, rows, _attention_note(found) if attends else "")


def _attention_note(found: Findings) -> str:
    agreement = found["attention_agreement"]
    if agreement is None:
        return "Attention cannot be checked: it, or the importance, is the same for every field."
    doubt = " Do not read these attention weights as importance." if agreement < 0.5 else ""
    return f"The rank correlation of attention with importance is {agreement:.2f}.{doubt}"
