"""How results show themselves in a notebook."""

from importlib import import_module


class Displayed:
    """Takes its display from `report`, which lies floors above and is loaded only when asked.

    In an estimator it must come before scikit-learn's bases.
    """

    def _repr_html_(self) -> str | None:
        html: str | None = import_module("errbound.report.notebook").html_of(self)
        if html is None and hasattr(super(), "_repr_html_"):  # not fitted yet
            return str(super()._repr_html_())  # type: ignore[misc]
        return html

    def _repr_mimebundle_(self, **_: object) -> dict[str, str]:
        html = self._repr_html_()
        return {} if html is None else {"text/html": html}
