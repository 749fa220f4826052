//! The value of an integer expression, as an `#if` has one.

use std::ops::RangeInclusive;

use super::token::{Token, text_at};
use crate::lexer::is_word;

const MAX_DEPTH: usize = 256;

/// The binary operators, from the loosest binding to the tightest.
const PRECEDENCE: [&[&str]; 10] = [
    &["||"],
    &["&&"],
    &["|"],
    &["^"],
    &["&"],
    &["==", "!="],
    &["<", ">", "<=", ">="],
    &["<<", ">>"],
    &["+", "-"],
    &["*", "/", "%"],
];

/// Evaluates tokens whose macros are expanded. A name that is left counts as 0.
pub(super) fn holds(tokens: &[Token]) -> Result<bool, String> {
    Ok(value(tokens, i64::MIN..=i64::MAX)? != 0)
}

/// The same as a number. The result of each operator must be within `range`.
pub(super) fn value(tokens: &[Token], range: RangeInclusive<i64>) -> Result<i64, String> {
    let mut parser = Parser { tokens, at: 0, range };
    let value = parser.expression(0, 0)?.filter(|value| parser.range.contains(value));
    match parser.take() {
        "" => Ok(value.ok_or("the condition divides by zero")?),
        other => Err(unexpected(other)),
    }
}

/// None after a division by zero, which is an error only if it is not short-circuited.
type Value = Option<i64>;

struct Parser<'a> {
    tokens: &'a [Token],
    at: usize,
    range: RangeInclusive<i64>,
}

impl<'a> Parser<'a> {
    fn take(&mut self) -> &'a str {
        self.at += 1;
        text_at(self.tokens, self.at - 1)
    }

    fn expression(&mut self, loosest: usize, depth: usize) -> Result<Value, String> {
        let mut left = self.operand(depth)?;
        loop {
            let operator = text_at(self.tokens, self.at);
            let level = PRECEDENCE.iter().position(|level| level.contains(&operator));
            let Some(level) = level.filter(|&level| level >= loosest) else { return Ok(left) };
            self.at += 1;
            left = apply(operator, left, self.expression(level + 1, depth)?)
                .filter(|it| self.range.contains(it));
        }
    }

    fn operand(&mut self, depth: usize) -> Result<Value, String> {
        if depth > MAX_DEPTH {
            return Err(format!("the condition nests deeper than the limit of {MAX_DEPTH}"));
        }
        Ok(match self.take() {
            "+" => self.operand(depth + 1)?,
            "-" => {
                self.operand(depth + 1)?.map(i64::wrapping_neg).filter(|it| self.range.contains(it))
            }
            "~" => {
                self.operand(depth + 1)?.map(|value| !value).filter(|it| self.range.contains(it))
            }
            "!" => self.operand(depth + 1)?.map(|value| i64::from(value == 0)),
            "(" => match (self.expression(0, depth + 1)?, self.take()) {
                (value, ")") => value,
                (_, other) => return Err(unexpected(other)),
            },
            name if is_word(name) => Some(0),
            number => Some(integer(number).ok_or_else(|| unexpected(number))?),
        })
    }
}

fn apply(operator: &str, left: Value, right: Value) -> Value {
    let left = left?;
    Some(match operator {
        "||" => i64::from(left != 0 || right? != 0),
        "&&" => i64::from(left != 0 && right? != 0),
        "|" => left | right?,
        "^" => left ^ right?,
        "&" => left & right?,
        "==" => i64::from(left == right?),
        "!=" => i64::from(left != right?),
        "<" => i64::from(left < right?),
        ">" => i64::from(left > right?),
        "<=" => i64::from(left <= right?),
        ">=" => i64::from(left >= right?),
        "<<" => left.wrapping_shl(right? as u32),
        ">>" => left.wrapping_shr(right? as u32),
        "+" => left.wrapping_add(right?),
        "-" => left.wrapping_sub(right?),
        "*" => left.wrapping_mul(right?),
        "/" => left.checked_div(right?)?,
        _ => left.checked_rem(right?)?,
    })
}

fn integer(token: &str) -> Option<i64> {
    let digits = token.trim_end_matches(['u', 'U']);
    match digits.as_bytes() {
        [b'0', b'x' | b'X', ..] => i64::from_str_radix(&digits[2..], 16).ok(),
        [b'0', ..] => i64::from_str_radix(digits, 8).ok(),
        _ => digits.parse().ok(),
    }
}

fn unexpected(token: &str) -> String {
    match token {
        "" => "the condition ends too early".to_owned(),
        _ => format!("unexpected `{token}` in the condition"),
    }
}
