"""Lets Dask count the rows of our frames without reading a column. It is imported only where Dask is in use."""

from typing import Any

from dask.dataframe.dask_expr._collection import new_collection
from dask.dataframe.dask_expr._reductions import Len
from dask.dataframe.dask_expr.io import FromMapProjectable


class ReadRebased(FromMapProjectable):
    def _simplify_up(self, parent: Any, dependents: Any) -> Any:
        source: Any = self
        if isinstance(parent, Len) and source.operand("columns") != []:
            # Unless the argument is required, Dask takes no columns for all of them.
            return Len(source.substitute_parameters({"columns": [], "columns_arg_required": True, "_series": False}))
        return super()._simplify_up(parent, dependents)


def with_quick_length(frame: Any) -> Any:
    (source,) = frame.expr.find_operations(FromMapProjectable)
    return new_collection(frame.expr.substitute(source, ReadRebased(*source.operands)))
