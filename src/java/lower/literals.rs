//! The values of literals (JLS 3.10).

use crate::facts::Text;
use crate::facts::constant::Value;
use crate::java::syntax::{Kind, Node};

/// A literal that is malformed is zero, so that it still has its type.
pub fn value(literal: Node) -> Value {
    let text = literal.text();
    match literal.kind() {
        Kind::True => Value::Boolean(true),
        Kind::False => Value::Boolean(false),
        Kind::Integer => integer(text),
        Kind::Float => decimal(text),
        Kind::Character => Value::Char(unescape(inside(text, "'")).encode_utf16().next().unwrap_or_default()),
        _ if text.starts_with(TEXT_BLOCK) => Value::String(unescape(&without_margin(inside(text, TEXT_BLOCK)))),
        _ => Value::String(unescape(inside(text, "\""))),
    }
}

const TEXT_BLOCK: &str = "\"\"\"";

fn inside<'t>(literal: &'t str, quote: &str) -> &'t str {
    literal.strip_prefix(quote).and_then(|rest| rest.strip_suffix(quote)).unwrap_or_default()
}

fn integer(literal: &str) -> Value {
    let digits: Text = literal.chars().filter(|c| !['_', 'l', 'L'].contains(c)).collect();
    let value = match digits.as_bytes() {
        [b'0', b'x' | b'X', ..] => u64::from_str_radix(&digits[2..], 16),
        [b'0', b'b' | b'B', ..] => u64::from_str_radix(&digits[2..], 2),
        [b'0', ..] => u64::from_str_radix(&digits, 8),
        _ => digits.parse(),
    };
    let value = value.unwrap_or_default();
    if literal.ends_with(['l', 'L']) { Value::Long(value as i64) } else { Value::Int(value as i32) }
}

fn decimal(literal: &str) -> Value {
    let lower = literal.replace('_', "").to_ascii_lowercase();
    let digits = lower.strip_suffix(['f', 'd']).unwrap_or(&lower);
    match (digits.strip_prefix("0x"), lower.ends_with('f')) {
        (Some(digits), true) => Value::Float(hexadecimal(digits) as f32),
        (Some(digits), false) => Value::Double(hexadecimal(digits)),
        (None, true) => Value::Float(digits.parse().unwrap_or_default()),
        (None, false) => Value::Double(digits.parse().unwrap_or_default()),
    }
}

/// Such as `1.8p3`.
fn hexadecimal(digits: &str) -> f64 {
    let (mantissa, exponent) = digits.split_once('p').unwrap_or((digits, "0"));
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let bits = u128::from_str_radix(&[whole, fraction].concat(), 16).unwrap_or_default();
    let exponent = i32::from(exponent.parse::<i16>().unwrap_or_default()) - 4 * fraction.len() as i32;
    // In two steps, since the smallest numbers need a power that is itself too small.
    bits as f64 * 2f64.powi(exponent / 2) * 2f64.powi(exponent - exponent / 2)
}

/// A text block's lines, without their common indentation and their trailing spaces.
fn without_margin(content: &str) -> String {
    let lines: Vec<&str> = content.split('\n').skip(1).collect();
    let indentation = |line: &str| line.len() - line.trim_ascii_start().len();
    // The line of the closing quotes counts even when it is blank.
    let telling = lines.iter().filter(|line| !line.trim_ascii().is_empty()).chain(lines.last());
    let margin = telling.map(|line| indentation(line)).min().unwrap_or(0);
    let stripped: Vec<&str> = lines.iter().map(|line| line.get(margin..).unwrap_or("").trim_ascii_end()).collect();
    stripped.join("\n")
}

fn unescape(mut rest: &str) -> Text {
    let mut text = Text::default();
    while let Some((before, escape)) = rest.split_once('\\') {
        text.push_str(before);
        let most_digits = if escape.starts_with(['0', '1', '2', '3']) { 3 } else { 2 };
        let digits = escape.bytes().take(most_digits).take_while(|digit| (b'0'..=b'7').contains(digit)).count();
        if let Ok(code) = u8::from_str_radix(&escape[..digits], 8) {
            text.push(char::from(code));
            rest = &escape[digits..];
            continue;
        }
        let mut letters = escape.chars();
        match letters.next() {
            Some('b') => text.push('\x08'),
            Some('t') => text.push('\t'),
            Some('n') => text.push('\n'),
            Some('f') => text.push('\x0C'),
            Some('r') => text.push('\r'),
            Some('s') => text.push(' '),
            Some('\n') | None => {}
            Some(other) => text.push(other),
        }
        rest = letters.as_str();
    }
    text.push_str(rest);
    text
}
