//! What the resolver tells completion: what can be written at a cursor.

use itertools::Itertools;
use schemars::JsonSchema;
use serde::Serialize;

use super::symbols::Ty;
use crate::facts::code::SiteIndex;
use crate::facts::outline::{CONSTRUCTOR, Flags, MethodDecl, TypeRef};
use crate::facts::{MethodId, Text};

#[derive(Debug, Clone, Copy)]
pub struct Cursor {
    /// A call that stands in for the name. There is none where no expression can be written.
    pub site: Option<SiteIndex>,
    pub expects: Expects,
    /// Whether the outermost member around it is static.
    pub is_static: bool,
}

/// What the tokens before a cursor allow there.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Expects {
    Anything,
    Type,
    /// A type, after `new`.
    Creation,
    Annotation,
}

/// What is to be offered.
pub struct Wanted<'w> {
    pub has_name: &'w dyn Fn(&str) -> bool,
    pub only_calls: bool,
    /// The simple names of types that the file already uses.
    pub used_types: &'w [&'w str],
    /// The binary names of types that may need an import.
    pub other_types: &'w [&'w str],
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum NameKind {
    Method,
    Variable,
    Field,
    /// A static final field, or one of an enum's.
    Constant,
    Type,
}

/// A variable, a field or a type.
#[derive(Debug, Clone)]
pub struct NameOffer<'a> {
    pub name: &'a str,
    pub kind: NameKind,
    /// The binary name of a field's type of origin, or the dotted name of a type. Empty if it was not looked up.
    pub origin: &'a str,
    /// The type of a variable or a field, as it would be written.
    pub ty: String,
    pub needs_import: bool,
    /// For a variable, how many were declared later. For the others, how far away they are declared.
    pub distance: usize,
    /// Whether its type is one that is expected, whether it fits one, and whether it fits one besides `Object`.
    pub fit: [bool; 3],
    /// Whether it is static, final, private, declared in a source, an interface or abstract, and an enum.
    pub traits: [bool; 6],
}

/// Something that could be passed as an argument.
#[derive(Debug, Clone)]
pub struct InScope<'a> {
    pub name: &'a str,
    pub is_local: bool,
    /// The simple names of its type, and then of others that it can be passed as.
    pub types: Vec<&'a str>,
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
    /// The class of the method that the cursor is in, and that method's position there.
    pub current_method: Option<(&'a str, usize)>,
    /// One for each name.
    pub methods: Vec<Offer<'a>>,
    /// A type is missing, so there may be others.
    pub is_incomplete: bool,
    /// Names that the file imports from classes that are missing.
    pub imported_unseen: Vec<&'a str>,
    /// Of one name, those with fewest parameters first.
    pub overloads: &'a dyn Fn(&str) -> Vec<Overload>,
    /// The same for a class by its dotted name, `this` or `super`.
    pub constructors: &'a dyn Fn(&str) -> Vec<Overload>,
    pub names: Vec<NameOffer<'a>>,
    /// The nearest first.
    pub in_scope: Vec<InScope<'a>>,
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

    pub fn is_private(&self) -> bool {
        self.traits[2]
    }

    pub fn returns_nothing(&self) -> bool {
        self.traits[7]
    }

    /// Whether its result is of a type that is expected, and whether it fits one besides `Object`.
    pub fn fit(&self) -> [bool; 2] {
        [self.traits[11], self.traits[12]]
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
    #[serde(skip)]
    pub name: Text,
    /// The simple name of what each parameter takes, with the receiver's type arguments filled in.
    #[serde(skip)]
    pub takes: Vec<Text>,
}

impl Overload {
    pub(super) fn of(owner: &str, decl: &MethodDecl, takes: Vec<Text>) -> Self {
        let parameters = spell_parameters(decl);
        let is_constructor = decl.name == CONSTRUCTOR;
        let name = if is_constructor { simple_name(owner) } else { &decl.name };
        let returns = if is_constructor { String::new() } else { spell(&decl.returns) + " " };
        let signature = format!("{returns}{name}({})", parameters.join(", "));
        Self { signature, type_name: owner.into(), parameters, id: decl.id, name: name.into(), takes }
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

pub(super) fn spell_resolved(ty: Ty) -> String {
    let list = |types: &[Ty], separator| types.iter().map(|&it| spell_resolved(it)).join(separator);
    match ty.bounded() {
        Ty::Unknown(_) | Ty::Null | Ty::Infer(_) => "var".into(),
        Ty::Void => "void".into(),
        Ty::Prim(primitive) => primitive.keyword().into(),
        Ty::Class(class, args) => match &args[..args.len().min(class.decl.type_params.len())] {
            [] => simple_name(class.name).into(),
            own => format!("{}<{}>", simple_name(class.name), list(own, ", ")),
        },
        Ty::Array(element) => spell_resolved(*element) + "[]",
        Ty::Var(var) => match (var.decl, var.wildcard) {
            (_, Some(Ty::Extends(bound))) => bound.class().map_or("?", |class| simple_name(class.name)).into(),
            (Some(decl), None) => decl.name.to_string(),
            _ => "Object".into(),
        },
        Ty::Wildcard => "?".into(),
        Ty::Extends(bound) => format!("? extends {}", spell_resolved(*bound)),
        Ty::Super(bound) => format!("? super {}", spell_resolved(*bound)),
        Ty::Meet(parts) => list(parts, " & "),
    }
}
