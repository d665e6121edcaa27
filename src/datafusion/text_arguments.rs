//! Lets text stand beside a timestamp in the functions that give all their arguments one type, as Spark does.
//!
//! DataFusion refuses `coalesce(at, '9999-12-31')` while it plans the query, before any analyzer rule can help.

use std::sync::Arc;

use arrow::datatypes::{DataType, FieldRef};
use datafusion::error::Result;
use datafusion::execution::{FunctionRegistry, SessionState};
use datafusion::logical_expr::simplify::{ExprSimplifyResult, SimplifyContext};
use datafusion::logical_expr::{
    ColumnarValue, Documentation, Expr, ReturnFieldArgs, ScalarFunctionArgs, ScalarUDF,
    ScalarUDFImpl, Signature, TypeSignature,
};

use crate::arrays::leaves::is_text;

const UNIFYING_FUNCTIONS: [&str; 5] = ["coalesce", "nvl", "nvl2", "greatest", "least"];

pub(super) fn register(state: &mut SessionState) -> Result<()> {
    for name in UNIFYING_FUNCTIONS {
        // Only a function with this kind of signature is asked to coerce its arguments.
        if let Some(stock) = state.scalar_functions().get(name).cloned()
            && stock.signature().type_signature == TypeSignature::UserDefined
            && stock.inner().downcast_ref::<TakingText>().is_none()
        {
            state.register_udf(Arc::new(TakingText(stock).into()))?;
        }
    }
    Ok(())
}

#[derive(Debug, PartialEq, Eq, Hash)]
struct TakingText(Arc<ScalarUDF>);

impl ScalarUDFImpl for TakingText {
    fn coerce_types(&self, arguments: &[DataType]) -> Result<Vec<DataType>> {
        let by_stock = self.0.coerce_types(arguments);
        let timestamp = arguments
            .iter()
            .find(|argument| matches!(argument, DataType::Timestamp(..)));
        let (Err(_), Some(timestamp)) = (&by_stock, timestamp) else {
            return by_stock;
        };
        let as_timestamps: Vec<DataType> = arguments
            .iter()
            .map(|argument| {
                if is_text(argument) {
                    timestamp
                } else {
                    argument
                }
            })
            .cloned()
            .collect();
        self.0.coerce_types(&as_timestamps)
    }

    fn name(&self) -> &str {
        self.0.name()
    }

    fn aliases(&self) -> &[String] {
        self.0.aliases()
    }

    fn signature(&self) -> &Signature {
        self.0.signature()
    }

    fn return_type(&self, arguments: &[DataType]) -> Result<DataType> {
        self.0.return_type(arguments)
    }

    fn return_field_from_args(&self, arguments: ReturnFieldArgs) -> Result<FieldRef> {
        self.0.return_field_from_args(arguments)
    }

    fn invoke_with_args(&self, arguments: ScalarFunctionArgs) -> Result<ColumnarValue> {
        self.0.invoke_with_args(arguments)
    }

    fn simplify(
        &self,
        arguments: Vec<Expr>,
        context: &SimplifyContext,
    ) -> Result<ExprSimplifyResult> {
        self.0.simplify(arguments, context)
    }

    fn short_circuits(&self) -> bool {
        self.0.short_circuits()
    }

    fn conditional_arguments<'a>(
        &self,
        arguments: &'a [Expr],
    ) -> Option<(Vec<&'a Expr>, Vec<&'a Expr>)> {
        self.0.conditional_arguments(arguments)
    }

    fn documentation(&self) -> Option<&Documentation> {
        self.0.documentation()
    }
}
