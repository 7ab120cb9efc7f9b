//! Constant expressions (JLS 15.29), and their values.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::Text;
use super::code::{Expr, Name, Operator};
use super::outline::{Primitive, TypeRef};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Value {
    Boolean(bool),
    Byte(i8),
    Short(i16),
    Char(u16),
    Int(i32),
    Long(i64),
    Float(f32),
    Double(f64),
    String(Text),
}

impl Value {
    /// `None` for a string.
    pub fn primitive(&self) -> Option<Primitive> {
        Some(match self {
            Self::Boolean(_) => Primitive::Boolean,
            Self::Byte(_) => Primitive::Byte,
            Self::Short(_) => Primitive::Short,
            Self::Char(_) => Primitive::Char,
            Self::Int(_) => Primitive::Int,
            Self::Long(_) => Primitive::Long,
            Self::Float(_) => Primitive::Float,
            Self::Double(_) => Primitive::Double,
            Self::String(_) => return None,
        })
    }
}

/// As Java's `String.valueOf` writes it.
impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Boolean(value) => write!(f, "{value}"),
            Self::Byte(value) => write!(f, "{value}"),
            Self::Short(value) => write!(f, "{value}"),
            Self::Char(unit) => write!(f, "{}", String::from_utf16_lossy(&[*unit])),
            Self::Int(value) => write!(f, "{value}"),
            Self::Long(value) => write!(f, "{value}"),
            Self::Float(value) => write_decimal(f, *value),
            Self::Double(value) => write_decimal(f, *value),
            Self::String(text) => f.write_str(text),
        }
    }
}

fn write_decimal(f: &mut fmt::Formatter<'_>, value: impl Into<f64> + fmt::Debug + fmt::LowerExp + Copy) -> fmt::Result {
    let number: f64 = value.into();
    if number.is_infinite() {
        return f.write_str(if number > 0.0 { "Infinity" } else { "-Infinity" });
    }
    if number.is_nan() || number == 0.0 || (1e-3..1e7).contains(&number.abs()) {
        return write!(f, "{value:?}");
    }
    let shortest = format!("{value:e}");
    // Java always writes two digits, and takes the nearest such number.
    let scientific = if shortest.contains('.') { shortest } else { format!("{value:.1e}") };
    f.write_str(&scientific.replace('e', "E"))
}

/// An expression that is constant if every name in it is.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub enum Formula {
    Literal(Value),
    /// The parts of a dotted name.
    Name(Vec<Text>),
    /// To a primitive type, or else to `String`.
    Cast(Option<Primitive>, Box<Formula>),
    Unary(Operator, Box<Formula>),
    Binary(Box<Formula>, Vec<(Operator, Formula)>),
    Conditional(Box<[Formula; 3]>),
}

impl Formula {
    /// `None` if the expression cannot be constant, whatever its names mean.
    pub fn of(expr: &Expr, names: &[Name]) -> Option<Self> {
        let inner = |expr| Self::of(expr, names);
        Some(match expr {
            Expr::Literal(value) => Self::Literal(value.clone()),
            Expr::Name(_) | Expr::Field(..) => {
                Self::Name(expr.dotted_name()?.into_iter().map(|name| names[name as usize].text.clone()).collect())
            }
            Expr::Cast(types, operand) => match &types[..] {
                [TypeRef::Primitive(primitive)] => Self::Cast(Some(*primitive), Box::new(inner(operand)?)),
                [other] if other.may_have_constants() => Self::Cast(None, Box::new(inner(operand)?)),
                _ => return None,
            },
            Expr::Unary(Operator::Step, _) => return None,
            Expr::Unary(operator, operand) => Self::Unary(*operator, Box::new(inner(operand)?)),
            Expr::Binary(first, links) => {
                let first = Box::new(inner(first)?);
                let rest = links.iter().map(|link| Some((link.operator, inner(&link.operand)?)));
                Self::Binary(first, rest.collect::<Option<_>>()?)
            }
            Expr::Conditional(parts) => {
                Self::Conditional(Box::new([inner(&parts[0])?, inner(&parts[1])?, inner(&parts[2])?]))
            }
            _ => return None,
        })
    }

    /// In the order they are written.
    pub fn names(&self) -> Vec<&[Text]> {
        let mut names = Vec::new();
        self.collect_names(&mut names);
        names
    }

    fn collect_names<'f>(&'f self, names: &mut Vec<&'f [Text]>) {
        match self {
            Self::Literal(_) => {}
            Self::Name(parts) => names.push(parts),
            Self::Cast(_, operand) | Self::Unary(_, operand) => operand.collect_names(names),
            Self::Binary(first, rest) => {
                first.collect_names(names);
                for (_, operand) in rest {
                    operand.collect_names(names);
                }
            }
            Self::Conditional(parts) => {
                for part in &**parts {
                    part.collect_names(names);
                }
            }
        }
    }
}
