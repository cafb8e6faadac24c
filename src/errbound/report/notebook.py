"""A report for a notebook: the verdict and its figures, with the rest folded, and no plots."""

from errbound.report.blocks import Report, Section, without_pictures


class Displayed:
    """Shows its report in a notebook. In an estimator it must come before scikit-learn's bases."""

    def describe(self) -> Report:
        """Return what a report or a notebook says of it."""
        raise NotImplementedError

    def _repr_html_(self) -> str | None:
        is_unfitted = hasattr(self, "fit") and not any(name.endswith("_") for name in vars(self))
        if not is_unfitted:
            return as_notebook(self.describe())
        diagram = getattr(super(), "_repr_html_", None)
        return None if diagram is None else str(diagram())

    def _repr_mimebundle_(self, **_: object) -> dict[str, str]:
        html = self._repr_html_()
        return {} if html is None else {"text/html": html}


def as_notebook(report: Report) -> str:
    from errbound.report.templating import render

    opening = list(without_pictures([*report.opening, report.warnings, report.assumptions]))
    sections = []
    for section in (*report.summary, *report.details, *report.appendix):
        blocks = list(without_pictures(section.blocks))
        if blocks:
            sections.append(Section(section.title, blocks, section.level))
    return render("notebook.html", headline=report.headline, opening=opening, sections=sections)
