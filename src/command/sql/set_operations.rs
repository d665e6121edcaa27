//! Refuses `EXCEPT ALL` and `INTERSECT ALL`. DataFusion plans them as joins, which do not count duplicates.

use std::ops::ControlFlow;

use anyhow::{Result, bail};
use datafusion::sql::parser::Statement;
use datafusion::sql::sqlparser::ast::{Query, SetExpr, SetOperator, SetQuantifier, Visit, Visitor};

pub fn refuse_those_with_all(statement: &Statement) -> Result<()> {
    match statement {
        Statement::Explain(explain) => refuse_those_with_all(&explain.statement),
        Statement::Statement(query) => match query.visit(&mut Finder) {
            ControlFlow::Break(operator) => bail!(
                "{operator} ALL would not count duplicates; leave ALL out, or count the rows of both sides with GROUP BY"
            ),
            ControlFlow::Continue(()) => Ok(()),
        },
        _ => Ok(()),
    }
}

struct Finder;

impl Visitor for Finder {
    type Break = SetOperator;

    fn pre_visit_query(&mut self, query: &Query) -> ControlFlow<SetOperator> {
        let mut unvisited = vec![query.body.as_ref()];
        while let Some(body) = unvisited.pop() {
            if let SetExpr::SetOperation {
                op,
                set_quantifier,
                left,
                right,
            } = body
            {
                let keeps_duplicates = matches!(
                    set_quantifier,
                    SetQuantifier::All | SetQuantifier::AllByName
                );
                if keeps_duplicates && *op != SetOperator::Union {
                    return ControlFlow::Break(*op);
                }
                unvisited.extend([left.as_ref(), right.as_ref()]);
            }
        }
        ControlFlow::Continue(())
    }
}
