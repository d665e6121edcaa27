//! Turns the SQL of `--where` into a predicate.

use anyhow::{Context, Result, anyhow, bail, ensure};
use parquet_rebase::calendar::Label;
use parquet_rebase::{Column, Literal, Predicate};
use sqlparser::ast::{BinaryOperator, DataType, Expr, UnaryOperator, Value};
use sqlparser::dialect::Dialect;
use sqlparser::parser::Parser;
use sqlparser::tokenizer::{Token, Tokenizer};

const MAX_NESTING: usize = 100;
/// A chain of operators makes a tree as deep as it is long. The values of an IN list do not count.
const MAX_WORDS_AND_OPERATORS: usize = 4000;

/// Standard SQL, and Spark's backticks. It has none of the extensions that make the parser try things twice.
#[derive(Debug)]
struct Plain;

impl Dialect for Plain {
    fn is_identifier_start(&self, symbol: char) -> bool {
        symbol.is_alphabetic() || symbol == '_'
    }

    fn is_identifier_part(&self, symbol: char) -> bool {
        symbol.is_alphanumeric() || symbol == '_'
    }
}

pub fn parse(sql: &str) -> Result<Predicate> {
    let parse = || {
        let tokens = Tokenizer::new(&Plain, sql).tokenize()?;
        let mut tokens: Vec<Token> = tokens
            .into_iter()
            .filter(|token| !matches!(token, Token::Whitespace(_)))
            .collect();
        tokens.pop_if(|last| *last == Token::SemiColon);
        ensure!(
            words_and_operators(&tokens) <= MAX_WORDS_AND_OPERATORS,
            "it has over {MAX_WORDS_AND_OPERATORS} words and operators; use IN for long lists"
        );
        let mut parser = Parser::new(&Plain)
            .with_recursion_limit(MAX_NESTING)
            .with_tokens(tokens);
        let expression = parser.parse_expr()?;

        ensure!(
            parser.peek_token() == Token::EOF,
            "the condition ends before {}",
            parser.peek_token()
        );
        predicate(&expression)
    };
    parse().map_err(|error| anyhow!("--where cannot be used: {error}"))
}

fn words_and_operators(tokens: &[Token]) -> usize {
    let counts = |pair: &&[Token]| {
        pair[0] != Token::Comma
            && !matches!(
                pair[1],
                Token::Comma | Token::Number(..) | Token::SingleQuotedString(_)
            )
    };
    tokens.windows(2).filter(counts).count()
}

fn unsupported(expression: &Expr, wanted: &str) -> anyhow::Error {
    anyhow!(
        "{} is not {wanted}",
        expression.to_string().chars().take(200).collect::<String>()
    )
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
        } => negated_if(
            *negated,
            column(expr)?.is_in(list.iter().map(literal).collect::<Result<Vec<_>>>()?),
        ),
        Expr::Value(value) if let Value::Boolean(constant) = value.value => constant.into(),
        other => column(other).map_err(|_| not_a_condition(other))?.eq(true),
    })
}

fn not_a_condition(expression: &Expr) -> anyhow::Error {
    unsupported(
        expression,
        "supported; use comparisons, BETWEEN, IN, IS NULL, AND, OR and NOT",
    )
}

/// `a AND b AND c` leans to the left, so a loop takes it apart without deep recursion.
fn chain(mut expression: &Expr, operator: &BinaryOperator) -> Result<Predicate> {
    let mut terms = Vec::new();
    while let Expr::BinaryOp { left, op, right } = expression
        && op == operator
    {
        terms.push(predicate(right)?);
        expression = left;
    }
    let join = if *operator == BinaryOperator::And {
        Predicate::and
    } else {
        Predicate::or
    };
    Ok(terms.into_iter().rev().fold(predicate(expression)?, join))
}

fn comparison(left: &Expr, operator: &BinaryOperator, right: &Expr) -> Result<Option<Predicate>> {
    type Test = fn(Column, Literal) -> Predicate;
    let (test, mirrored): (Test, Test) = match operator {
        BinaryOperator::Eq => (Column::eq, Column::eq),
        BinaryOperator::NotEq => (Column::not_eq, Column::not_eq),
        BinaryOperator::Lt => (Column::lt, Column::gt),
        BinaryOperator::LtEq => (Column::lt_eq, Column::gt_eq),
        BinaryOperator::Gt => (Column::gt, Column::lt),
        BinaryOperator::GtEq => (Column::gt_eq, Column::lt_eq),
        _ => return Ok(None),
    };
    Ok(Some(match literal(left) {
        Ok(value) => mirrored(column(right)?, value),
        Err(_) => test(column(left)?, literal(right)?),
    }))
}

fn column(expression: &Expr) -> Result<Column> {
    match expression {
        Expr::Nested(inner) => column(inner),
        Expr::Identifier(name) => Ok(Column::new(&name.value)),
        Expr::CompoundIdentifier(names) if let Some((top, inner)) = names.split_first() => {
            Ok(inner.iter().fold(Column::new(&top.value), |column, name| {
                column.field(&name.value)
            }))
        }
        other => Err(unsupported(
            other,
            "a column; put a name that is a keyword in double quotes",
        )),
    }
}

fn literal(expression: &Expr) -> Result<Literal> {
    let not_a_literal = || {
        unsupported(
            expression,
            "a literal; put text, dates and timestamps in single quotes",
        )
    };
    Ok(match expression {
        Expr::Nested(inner) => literal(inner)?,
        Expr::Value(value) => match &value.value {
            Value::Null => Literal::NULL,
            Value::Boolean(value) => (*value).into(),
            Value::Number(digits, _) => Literal::number(digits)?,
            Value::SingleQuotedString(text) => text.as_str().into(),
            Value::HexStringLiteral(digits) => bytes(digits)
                .context("X'..' takes pairs of hexadecimal digits")?
                .into(),
            _ => return Err(not_a_literal()),
        },
        Expr::UnaryOp {
            op: sign @ (UnaryOperator::Minus | UnaryOperator::Plus),
            expr,
        } if let Expr::Value(value) = expr.as_ref()
            && let Value::Number(digits, _) = &value.value =>
        {
            Literal::number(&format!("{sign}{digits}"))?
        }
        Expr::TypedString(typed) if let Value::SingleQuotedString(text) = &typed.value.value => {
            let label = match typed.data_type {
                DataType::Date | DataType::Timestamp(..) | DataType::TimestampNtz(_) => {
                    text.parse::<Label>()?
                }
                _ => return Err(not_a_literal()),
            };
            if typed.data_type == DataType::Date && text.contains(':') {
                bail!("{expression} has a time of day; write TIMESTAMP");
            }
            label.into()
        }
        _ => return Err(not_a_literal()),
    })
}

fn bytes(digits: &str) -> Option<Vec<u8>> {
    let nibbles: Vec<u32> = digits
        .chars()
        .map(|digit| digit.to_digit(16))
        .collect::<Option<_>>()?;
    let (pairs, rest) = nibbles.as_chunks();
    rest.is_empty().then(|| {
        pairs
            .iter()
            .map(|[high, low]| (high * 16 + low) as u8)
            .collect()
    })
}
