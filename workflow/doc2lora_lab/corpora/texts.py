"""The string that an encoder is given for a paper."""

STANDARD_TEMPLATE = "Title: {title}\nAbstract: {abstract}"


def render(template: str, title: str | None, abstract: str | None) -> str:
    """Fill a template. Without an abstract, it ends after the title."""
    # A missing value is None from Arrow and NaN from pandas.
    title = title if isinstance(title, str) else ""
    if "{abstract}" not in template or (isinstance(abstract, str) and abstract):
        text = template.format(title=title, abstract=abstract)
    else:
        before, slot, _ = template.partition("{title}")
        text = before.format(abstract="") + title if slot else title
    # Some tokenizers turn an empty string into no tokens at all.
    return text.strip() or "."
