//! Java's arithmetic on constants (JLS 15.29). `None` is an expression that does not compile, or that would throw.

use std::cmp::Ordering;
use std::fmt::Write;

use crate::facts::Text;
use crate::facts::code::Operator;
use crate::facts::constant::{Formula, Value};
use crate::facts::outline::Primitive;

/// A class file can hold no longer string.
const MAX_STRING_BYTES: usize = 65_535;

/// `names` gives the value of each name, in the order they are written.
pub fn evaluate(formula: &Formula, names: &mut impl Iterator<Item = Value>) -> Option<Value> {
    match formula {
        Formula::Literal(value) => Some(value.clone()),
        Formula::Name(_) => names.next(),
        Formula::Cast(to, operand) => convert(evaluate(operand, names)?, *to),
        Formula::Unary(operator, operand) => unary(*operator, evaluate(operand, names)?),
        Formula::Binary(first, rest) => {
            let mut left = evaluate(first, names)?;
            for (operator, right) in rest {
                left = binary(left, *operator, evaluate(right, names)?)?;
            }
            Some(left)
        }
        Formula::Conditional(parts) => {
            let Value::Boolean(test) = evaluate(&parts[0], names)? else { return None };
            let when_true = evaluate(&parts[1], names)?;
            let when_false = evaluate(&parts[2], names)?;
            let common = common_type(&when_true, &when_false)?;
            convert(if test { when_true } else { when_false }, common)
        }
    }
}

/// To a primitive type, or else to `String`. Rust's casts round and saturate as Java's do.
pub fn convert(value: Value, to: Option<Primitive>) -> Option<Value> {
    if value.primitive() == to {
        return Some(value);
    }
    let whole = match (&value, to?) {
        (Value::Float(_) | Value::Double(_), Primitive::Long) => as_double(&value)? as i64,
        (Value::Float(_) | Value::Double(_), _) => i64::from(as_double(&value)? as i32),
        _ => as_long(&value)?,
    };
    Some(match to? {
        Primitive::Boolean => return None,
        Primitive::Byte => Value::Byte(whole as i8),
        Primitive::Short => Value::Short(whole as i16),
        Primitive::Char => Value::Char(whole as u16),
        Primitive::Int => Value::Int(whole as i32),
        Primitive::Long => Value::Long(whole),
        Primitive::Float => Value::Float(if let Value::Double(double) = value { double as f32 } else { whole as f32 }),
        Primitive::Double => Value::Double(as_double(&value)?),
    })
}

fn as_long(value: &Value) -> Option<i64> {
    match *value {
        Value::Byte(value) => Some(value.into()),
        Value::Short(value) => Some(value.into()),
        Value::Char(value) => Some(value.into()),
        Value::Int(value) => Some(value.into()),
        Value::Long(value) => Some(value),
        _ => None,
    }
}

fn as_double(value: &Value) -> Option<f64> {
    match *value {
        Value::Float(value) => Some(value.into()),
        Value::Double(value) => Some(value),
        _ => as_long(value).map(|value| value as f64),
    }
}

/// The type of a conditional with these values (JLS 15.25).
fn common_type(one: &Value, other: &Value) -> Option<Option<Primitive>> {
    if one.primitive() == other.primitive() {
        return Some(one.primitive());
    }
    let narrow = one.primitive()?.min(other.primitive()?);
    let wide = one.primitive()?.max(other.primitive()?);
    let fits = |value: &Value| convert(value.clone(), Some(narrow)).and_then(|it| as_long(&it)) == as_long(value);
    Some(Some(match (narrow, wide) {
        (Primitive::Byte, Primitive::Short) => wide,
        (_, Primitive::Int) if fits(one) && fits(other) => narrow,
        _ => wide.max(Primitive::Int),
    }))
}

fn unary(operator: Operator, value: Value) -> Option<Value> {
    if let (Operator::Not, Value::Boolean(value)) = (operator, &value) {
        return Some(Value::Boolean(!value));
    }
    let promoted = value.primitive()?.max(Primitive::Int);
    match (operator, convert(value, Some(promoted))?) {
        (Operator::Plus, value) => Some(value),
        (Operator::Minus, Value::Float(value)) => Some(Value::Float(-value)),
        (Operator::Minus, Value::Double(value)) => Some(Value::Double(-value)),
        (Operator::Minus, value) => convert(Value::Long(as_long(&value)?.wrapping_neg()), Some(promoted)),
        (Operator::Complement, value) => convert(Value::Long(!as_long(&value)?), Some(promoted)),
        _ => None,
    }
}

fn binary(left: Value, operator: Operator, right: Value) -> Option<Value> {
    match (left, right) {
        (Value::String(left), right) if operator == Operator::Plus => concatenate(left, &right),
        (left, right @ Value::String(_)) if operator == Operator::Plus => concatenate(left.to_string().into(), &right),
        (Value::String(left), Value::String(right)) => compare(operator, left.partial_cmp(&right)),
        (Value::Boolean(left), Value::Boolean(right)) => match operator {
            Operator::And | Operator::BitAnd => Some(Value::Boolean(left && right)),
            Operator::Or | Operator::BitOr => Some(Value::Boolean(left || right)),
            Operator::BitXor => Some(Value::Boolean(left != right)),
            _ => compare(operator, left.partial_cmp(&right)),
        },
        (left, right) if operator.is_shift() => shift(&left, operator, as_long(&right)? as u32),
        (left, right) => {
            let ty = Some(left.primitive()?.max(right.primitive()?).max(Primitive::Int));
            let left = convert(left, ty)?;
            let right = convert(right, ty)?;
            // The widest type gives the same result once that is narrowed again.
            match as_long(&left).zip(as_long(&right)) {
                Some((left, right)) if operator.is_comparison() => compare(operator, left.partial_cmp(&right)),
                Some((left, right)) => convert(Value::Long(on_longs(left, operator, right)?), ty),
                None if operator.is_comparison() => {
                    compare(operator, as_double(&left)?.partial_cmp(&as_double(&right)?))
                }
                None => convert(Value::Double(on_doubles(as_double(&left)?, operator, as_double(&right)?)?), ty),
            }
        }
    }
}

fn concatenate(mut text: Text, more: &Value) -> Option<Value> {
    write!(text, "{more}").ok()?;
    (text.len() <= MAX_STRING_BYTES).then_some(Value::String(text))
}

/// NaN has no order.
fn compare(operator: Operator, order: Option<Ordering>) -> Option<Value> {
    Some(Value::Boolean(match operator {
        Operator::Less => order.is_some_and(Ordering::is_lt),
        Operator::LessOrEqual => order.is_some_and(Ordering::is_le),
        Operator::Greater => order.is_some_and(Ordering::is_gt),
        Operator::GreaterOrEqual => order.is_some_and(Ordering::is_ge),
        Operator::Equal => order == Some(Ordering::Equal),
        Operator::NotEqual => order != Some(Ordering::Equal),
        _ => return None,
    }))
}

fn shift(value: &Value, operator: Operator, distance: u32) -> Option<Value> {
    let long = as_long(value)?;
    let int = long as i32;
    Some(match (value, operator) {
        (Value::Long(_), Operator::ShiftLeft) => Value::Long(long.wrapping_shl(distance)),
        (Value::Long(_), Operator::ShiftRight) => Value::Long(long.wrapping_shr(distance)),
        (Value::Long(_), _) => Value::Long((long as u64).wrapping_shr(distance) as i64),
        (_, Operator::ShiftLeft) => Value::Int(int.wrapping_shl(distance)),
        (_, Operator::ShiftRight) => Value::Int(int.wrapping_shr(distance)),
        _ => Value::Int((int as u32).wrapping_shr(distance) as i32),
    })
}

fn on_longs(left: i64, operator: Operator, right: i64) -> Option<i64> {
    Some(match operator {
        Operator::Plus => left.wrapping_add(right),
        Operator::Minus => left.wrapping_sub(right),
        Operator::Times => left.wrapping_mul(right),
        Operator::Divide if right != 0 => left.wrapping_div(right),
        Operator::Remainder if right != 0 => left.wrapping_rem(right),
        Operator::BitAnd => left & right,
        Operator::BitOr => left | right,
        Operator::BitXor => left ^ right,
        _ => return None,
    })
}

fn on_doubles(left: f64, operator: Operator, right: f64) -> Option<f64> {
    Some(match operator {
        Operator::Plus => left + right,
        Operator::Minus => left - right,
        Operator::Times => left * right,
        Operator::Divide => left / right,
        Operator::Remainder => left % right,
        _ => return None,
    })
}
