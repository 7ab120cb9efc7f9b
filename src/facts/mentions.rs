//! The names of a file that stand outside its expressions. Only the declarations around them decide what they mean.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::Text;
use super::code::{Expr, NameIndex, Position};
use super::outline::ImportKind;

/// The parts of a dotted name, among the file's names. Never empty.
pub type Dotted = Range<NameIndex>;

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Mentions {
    pub imports: Vec<(ImportKind, Dotted)>,
    /// Every written type, the names of annotations included.
    pub types: Vec<Dotted>,
    pub annotations: Vec<AnnotationUse>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct AnnotationUse {
    pub annotation: Annotation,
    /// Of its `@`.
    pub position: Position,
    pub subject: Subject,
    /// One declaration may have several variables, and a use of a type has no name.
    pub subject_names: Vec<Text>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Annotation {
    pub name: Dotted,
    pub arguments: Vec<(Text, Argument)>,
}

#[derive(Debug, Serialize, Deserialize)]
pub enum Argument {
    /// With its source.
    Value(Expr, Text),
    List(Vec<Argument>),
    Annotation(Annotation),
}

/// What an annotation is on.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Subject {
    Package,
    Type,
    Method,
    Constructor,
    Field,
    RecordComponent,
    Parameter,
    Variable,
    TypeUse,
}

impl Subject {
    pub fn name(self) -> &'static str {
        match self {
            Self::Package => "package",
            Self::Type => "type",
            Self::Method => "method",
            Self::Constructor => "constructor",
            Self::Field => "field",
            Self::RecordComponent => "record_component",
            Self::Parameter => "parameter",
            Self::Variable => "variable",
            Self::TypeUse => "type_use",
        }
    }
}
