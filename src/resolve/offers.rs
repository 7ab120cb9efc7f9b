//! What the resolver tells completion: the methods that can be called at a cursor.

use itertools::Itertools;
use schemars::JsonSchema;
use serde::Serialize;

use crate::facts::code::SiteIndex;
use crate::facts::outline::{Flags, MethodDecl, TypeRef};
use crate::facts::{MethodId, Text};

#[derive(Debug, Clone, Copy)]
pub struct Cursor {
    pub site: SiteIndex,
    /// Whether the outermost member around it is static.
    pub is_static: bool,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Receiver {
    None,
    Value,
    Type,
    Super,
}

pub struct Offers<'a> {
    pub receiver: Receiver,
    /// Erased. Empty if there is none, or it is not known.
    pub receiver_type: Text,
    pub expects_type: bool,
    /// One for each name.
    pub methods: Vec<Offer<'a>>,
    /// A type is missing, so there may be others.
    pub is_incomplete: bool,
    /// Names that the file imports from classes that are missing.
    pub imported_unseen: Vec<&'a str>,
    /// Of one name, those with fewest parameters first.
    pub overloads: &'a dyn Fn(&str) -> Vec<Overload>,
}

/// All the overloads of one name, summed up.
#[derive(Debug, Clone)]
pub struct Offer<'a> {
    pub name: &'a str,
    /// The types that declare it, nearest first.
    pub owners: Vec<&'a str>,
    /// How far from the receiver's own class it is declared, and its position there.
    pub depth: usize,
    pub position: usize,
    pub overloads: usize,
    pub least_arity: usize,
    /// Whether it is a guess, then what is true of any overload: its modifiers, and how its result fits.
    pub traits: [bool; 15],
    /// The share of its parameters for which a variable is in scope, and how recent the latest such one is.
    pub arguments_at_hand: f32,
    pub takes_latest_variable: f32,
}

impl<'a> Offer<'a> {
    pub(super) fn declared(name: &'a str, depth: usize, position: usize) -> Self {
        Self {
            name,
            owners: Vec::new(),
            depth,
            position,
            overloads: 0,
            least_arity: usize::MAX,
            traits: Default::default(),
            arguments_at_hand: 0.0,
            takes_latest_variable: 0.0,
        }
    }

    /// A name that is called like this elsewhere, though no declaration of it is in sight.
    pub fn guessed(name: &'a str, receiver_type: &'a str) -> Self {
        let traits = std::array::from_fn(|at| at == 0);
        Self { owners: vec![receiver_type], least_arity: 0, traits, ..Self::declared(name, 0, 0) }
    }

    pub fn is_guess(&self) -> bool {
        self.traits[0]
    }
}

#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct Overload {
    /// Such as `V put(K, V)`.
    pub signature: String,
    pub type_name: Text,
    pub parameters: Vec<String>,
    #[serde(skip)]
    pub id: Option<MethodId>,
}

impl Overload {
    pub(super) fn of(owner: &str, decl: &MethodDecl) -> Self {
        let parameters = spell_parameters(decl);
        let signature = format!("{} {}({})", spell(&decl.returns), decl.name, parameters.join(", "));
        Self { signature, type_name: owner.into(), parameters, id: decl.id }
    }
}

pub fn simple_name(binary_name: &str) -> &str {
    binary_name.rsplit(['.', '$']).next().unwrap_or(binary_name)
}

pub(super) fn spell_parameters(decl: &MethodDecl) -> Vec<String> {
    let mut parameters = decl.params.iter().map(spell).collect_vec();
    if let Some(last) = parameters.last_mut().filter(|_| decl.flags.contains(Flags::VARARGS)) {
        *last = last.strip_suffix("[]").unwrap_or(last).to_owned() + "...";
    }
    parameters
}

pub(super) fn spell(ty: &TypeRef) -> String {
    let generic = |name: &str, args: &[TypeRef]| match args {
        [] => name.into(),
        _ => format!("{name}<{}>", args.iter().map(spell).join(", ")),
    };
    match ty {
        TypeRef::Inferred | TypeRef::Wildcard => "?".into(),
        TypeRef::Void => "void".into(),
        TypeRef::Primitive(primitive) => primitive.keyword().into(),
        TypeRef::Named(segments) => segments.iter().map(|it| generic(&it.name, &it.args)).join("."),
        TypeRef::Binary(name, args) => generic(simple_name(name), args),
        TypeRef::Array(element) => spell(element) + "[]",
        TypeRef::Extends(bound) => format!("? extends {}", spell(bound)),
        TypeRef::Super(bound) => format!("? super {}", spell(bound)),
    }
}
