//! Reads a predicate from SQL.

use std::str::FromStr;

use sqlparser::ast::{BinaryOperator, DataType, Expr, Ident, UnaryOperator, Value};
use sqlparser::dialect::Dialect;
use sqlparser::parser::Parser;
use sqlparser::tokenizer::{Token, Tokenizer};

use super::key::invalid;
use super::{Column, Literal, Predicate};
use crate::calendar::Label;
use crate::error::{Error, Result};

const MAX_NESTING: usize = 100;
/// A chain of operators makes a tree as deep as it is long. The values of an IN list do not count.
const MAX_WORDS_AND_OPERATORS: usize = 4000;
/// How much of an expression an error repeats.
const MOST_CHARACTERS_QUOTED: usize = 200;

/// Standard SQL, and Spark's backticks. It has none of the extensions that make the parser try things twice.
#[derive(Debug)]
struct PlainSql;

impl Dialect for PlainSql {
    fn is_identifier_start(&self, symbol: char) -> bool {
        symbol.is_alphabetic() || symbol == '_'
    }

    fn is_identifier_part(&self, symbol: char) -> bool {
        symbol.is_alphanumeric() || symbol == '_'
    }

    fn supports_in_empty_list(&self) -> bool {
        true
    }
}

/// Parses a SQL condition: comparisons of a column with a literal, `BETWEEN`, `IN`, `IS NULL`, `AND`, `OR` and `NOT`.
///
/// ```
/// use parquet_rebase::Predicate;
///
/// let predicate: Predicate = "day = DATE '0001-01-01' or not id < 2.50".parse()?;
/// assert_eq!(predicate.to_string(), r#""day" = DATE '0001-01-01' OR "id" >= 2.5"#);
/// # Ok::<(), parquet_rebase::Error>(())
/// ```
impl FromStr for Predicate {
    type Err = Error;

    fn from_str(sql: &str) -> Result<Self> {
        let mut parser = Parser::new(&PlainSql)
            .with_recursion_limit(MAX_NESTING)
            .with_tokens(tokens(sql)?);
        let expression = parser
            .parse_expr()
            .map_err(|error| invalid(error.to_string()).with_source(error))?;
        if parser.peek_token() != Token::EOF {
            return Err(invalid(format!(
                "the condition ends before {}",
                parser.peek_token()
            )));
        }
        predicate(&expression)
    }
}

/// The tokens of `sql`, without spaces and without a closing `;`.
fn tokens(sql: &str) -> Result<Vec<Token>> {
    let mut tokens = Tokenizer::new(&PlainSql, sql)
        .tokenize()
        .map_err(|error| invalid(error.to_string()).with_source(error))?;
    tokens.retain(|token| !matches!(token, Token::Whitespace(_)));
    tokens.pop_if(|last| *last == Token::SemiColon);

    let mut words_and_operators = 0;
    for pair in tokens.windows(2) {
        let is_in_a_list = pair[0] == Token::Comma || pair[1] == Token::Comma;
        let is_value = matches!(pair[1], Token::Number(..) | Token::SingleQuotedString(_));
        words_and_operators += usize::from(!is_in_a_list && !is_value);
    }
    if words_and_operators > MAX_WORDS_AND_OPERATORS {
        let error = invalid(format!(
            "it has over {MAX_WORDS_AND_OPERATORS} words and operators"
        ));
        return Err(error.with_advice("use IN for long lists"));
    }
    Ok(tokens)
}

fn is_not(expression: &Expr, expected: &str) -> Error {
    let text: String = expression
        .to_string()
        .chars()
        .take(MOST_CHARACTERS_QUOTED)
        .collect();
    invalid(format!("{text} is not {expected}"))
}

fn not_a_condition(expression: &Expr) -> Error {
    is_not(expression, "supported")
        .with_advice("use comparisons, BETWEEN, IN, IS NULL, AND, OR and NOT")
}

fn predicate(expression: &Expr) -> Result<Predicate> {
    let negated_if =
        |is_negated: bool, predicate: Predicate| if is_negated { !predicate } else { predicate };
    Ok(match expression {
        Expr::Nested(inner) => predicate(inner)?,
        Expr::UnaryOp {
            op: UnaryOperator::Not,
            expr,
        } => !predicate(expr)?,
        Expr::BinaryOp {
            op: op @ (BinaryOperator::And | BinaryOperator::Or),
            ..
        } => chain(expression, op)?,
        Expr::BinaryOp { left, op, right } => {
            comparison(left, op, right)?.ok_or_else(|| not_a_condition(expression))?
        }
        Expr::IsNull(operand) => column(operand)?.is_null(),
        Expr::IsNotNull(operand) => !column(operand)?.is_null(),
        Expr::Between {
            expr,
            negated,
            low,
            high,
        } => negated_if(
            *negated,
            column(expr)?.between(literal(low)?, literal(high)?),
        ),
        Expr::InList {
            expr,
            list,
            negated,
        } => {
            let column = column(expr)?;
            let values: Vec<Literal> = list.iter().map(literal).collect::<Result<_>>()?;
            negated_if(*negated, column.is_in(values))
        }
        Expr::Value(value) if let Value::Boolean(constant) = value.value => constant.into(),
        // A boolean column is a condition by itself.
        other => column(other).map_err(|_| not_a_condition(other))?.eq(true),
    })
}

/// `a AND b AND c` leans to the left, so a loop takes it apart without deep recursion.
fn chain(mut expression: &Expr, operator: &BinaryOperator) -> Result<Predicate> {
    let mut later_terms = Vec::new();
    while let Expr::BinaryOp { left, op, right } = expression
        && op == operator
    {
        later_terms.push(predicate(right)?);
        expression = left;
    }
    let mut joined = predicate(expression)?;
    while let Some(term) = later_terms.pop() {
        joined = match operator {
            BinaryOperator::And => joined.and(term),
            _ => joined.or(term),
        };
    }
    Ok(joined)
}

/// `None` if `operator` is no comparison. The literal may stand on either side.
fn comparison(left: &Expr, operator: &BinaryOperator, right: &Expr) -> Result<Option<Predicate>> {
    type Comparison = fn(Column, Literal) -> Predicate;
    let (as_written, mirrored): (Comparison, Comparison) = match operator {
        BinaryOperator::Eq => (Column::eq, Column::eq),
        BinaryOperator::NotEq => (Column::not_eq, Column::not_eq),
        BinaryOperator::Lt => (Column::lt, Column::gt),
        BinaryOperator::LtEq => (Column::lt_eq, Column::gt_eq),
        BinaryOperator::Gt => (Column::gt, Column::lt),
        BinaryOperator::GtEq => (Column::gt_eq, Column::lt_eq),
        _ => return Ok(None),
    };
    match literal(left) {
        Ok(value) => Ok(Some(mirrored(column(right)?, value))),
        Err(_) => Ok(Some(as_written(column(left)?, literal(right)?))),
    }
}

fn column(expression: &Expr) -> Result<Column> {
    let path = |names: &[Ident]| Column(names.iter().map(|name| name.value.clone()).collect());
    match expression {
        Expr::Nested(inner) => column(inner),
        Expr::Identifier(name) => Ok(Column::new(&name.value)),
        Expr::CompoundIdentifier(names) => Ok(path(names)),
        other => {
            Err(is_not(other, "a column")
                .with_advice("put a name that is a keyword in double quotes"))
        }
    }
}

fn literal(expression: &Expr) -> Result<Literal> {
    let found = match expression {
        Expr::Nested(inner) => Some(literal(inner)?),
        Expr::Value(value) => plain_literal(&value.value)?,
        Expr::UnaryOp {
            op: sign @ (UnaryOperator::Minus | UnaryOperator::Plus),
            expr,
        } if let Expr::Value(value) = expr.as_ref()
            && let Value::Number(digits, _) = &value.value =>
        {
            Some(Literal::number(&format!("{sign}{digits}"))?)
        }
        Expr::TypedString(typed) if let Value::SingleQuotedString(text) = &typed.value.value => {
            typed_literal(&typed.data_type, text)?
        }
        _ => None,
    };
    found.ok_or_else(|| {
        is_not(expression, "a literal")
            .with_advice("put text, dates and timestamps in single quotes")
    })
}

fn plain_literal(value: &Value) -> Result<Option<Literal>> {
    Ok(Some(match value {
        Value::Null => Literal::NULL,
        Value::Boolean(value) => (*value).into(),
        Value::Number(digits, _) => Literal::number(digits)?,
        Value::SingleQuotedString(text) => text.as_str().into(),
        Value::HexStringLiteral(digits) => {
            let bytes = hexadecimal_bytes(digits);
            bytes
                .ok_or_else(|| invalid("X'..' takes pairs of hexadecimal digits".to_owned()))?
                .into()
        }
        _ => return Ok(None),
    }))
}

fn typed_literal(data_type: &DataType, text: &str) -> Result<Option<Literal>> {
    if !matches!(
        data_type,
        DataType::Date | DataType::Timestamp(..) | DataType::TimestampNtz(_)
    ) {
        return Ok(None);
    }
    let label: Label = text.parse()?;
    if *data_type == DataType::Date && !label.is_date() {
        return Err(
            invalid(format!("DATE '{text}' has a time of day")).with_advice("write TIMESTAMP")
        );
    }
    Ok(Some(label.into()))
}

fn hexadecimal_bytes(digits: &str) -> Option<Vec<u8>> {
    let nibbles: Vec<u32> = digits
        .chars()
        .map(|digit| digit.to_digit(16))
        .collect::<Option<_>>()?;
    let (pairs, []) = nibbles.as_chunks() else {
        return None;
    };
    Some(
        pairs
            .iter()
            .map(|[high, low]| (high * 16 + low) as u8)
            .collect(),
    )
}
