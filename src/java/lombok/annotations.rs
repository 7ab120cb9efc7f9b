//! Tells Lombok's annotations from their namesakes, and reads their arguments.

use std::ops::Range;

use compact_str::{ToCompactString, format_compact};
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::identifiers;
use crate::facts::outline::{Flags, Import, ImportKind, TypeRef};
use crate::facts::{Text, last_segment};
use crate::java::syntax::{Kind, Node};

/// By package, the types that make or change a member.
const KNOWN: [(&str, &[&str]); 9] = [
    (
        "lombok",
        &[
            "AllArgsConstructor",
            "Builder",
            "Builder.Default",
            "Cleanup",
            "CustomLog",
            "Data",
            "Delegate",
            "EqualsAndHashCode",
            "Getter",
            "Locked",
            "Locked.Read",
            "Locked.Write",
            "NoArgsConstructor",
            "RequiredArgsConstructor",
            "Setter",
            "Singular",
            "Synchronized",
            "ToString",
            "Value",
            "With",
            "val",
            "var",
        ],
    ),
    (
        "lombok.experimental",
        &[
            "Accessors",
            "Builder",
            "Delegate",
            "ExtensionMethod",
            "FieldDefaults",
            "FieldNameConstants",
            "FieldNameConstants.Exclude",
            "FieldNameConstants.Include",
            "Helper",
            "NonFinal",
            "PackagePrivate",
            "StandardException",
            "SuperBuilder",
            "Tolerate",
            "UtilityClass",
            "Value",
            "WithBy",
            "Wither",
            "var",
        ],
    ),
    ("lombok.extern.apachecommons", &["CommonsLog"]),
    ("lombok.extern.flogger", &["Flogger"]),
    ("lombok.extern.jackson", &["Jacksonized"]),
    ("lombok.extern.java", &["Log"]),
    ("lombok.extern.jbosslog", &["JBossLog"]),
    ("lombok.extern.log4j", &["Log4j", "Log4j2"]),
    ("lombok.extern.slf4j", &["Slf4j", "XSlf4j"]),
];

/// The libraries whose `@NonNull`, however they spell it, makes a field a required argument. Bean Validation is not
/// one, since a field may be null until it is validated.
const NULLNESS_LIBRARIES: [&str; 23] = [
    "android.",
    "androidx.",
    "com.android.",
    "com.google.firebase.",
    "com.mongodb.",
    "com.sun.istack.",
    "com.unboundid.",
    "edu.umd.cs.findbugs.",
    "io.micrometer.core.",
    "io.reactivex.annotations.",
    "jakarta.annotation.",
    "javax.annotation.",
    "libcore.",
    "lombok.",
    "org.checkerframework.",
    "org.codehaus.commons.",
    "org.eclipse.jdt.",
    "org.jetbrains.",
    "org.jmlspecs.",
    "org.jspecify.",
    "org.netbeans.",
    "org.springframework.",
    "reactor.",
];

/// What the names in one file stand for, as far as its imports tell. Empty if the file does not mention Lombok.
#[derive(Default)]
pub struct Names {
    /// The full name behind each simple one that is imported.
    single: FxHashMap<Text, Text>,
    /// For each annotation that the file declares, the part of the file where it hides one from `lombok.*`.
    declared: FxHashMap<Text, Vec<Range<usize>>>,
    on_demand: Vec<Text>,
    imports_lombok: bool,
}

impl Names {
    pub fn new(imports: &[Import], root: Node) -> Self {
        let mut names = Self::default();
        if memchr::memmem::find(root.text().as_bytes(), b"lombok").is_none() {
            return names;
        }
        for import in imports {
            let path = import.path.clone();
            names.imports_lombok |= path.split('.').next() == Some("lombok");
            match import.kind {
                ImportKind::Single | ImportKind::Static => {
                    names.single.insert(last_segment(&path).into(), path);
                }
                ImportKind::OnDemand | ImportKind::StaticOnDemand => names.on_demand.push(path),
                ImportKind::Module => {}
            }
        }
        for scope in root.descendants().filter(|node| node.kind() == Kind::TypeBody).chain([root]) {
            for name in scope.children_of(Kind::AnnotationType).filter_map(|it| it.child(Kind::Identifier)) {
                names.declared.entry(name.text().into()).or_default().push(scope.range());
            }
        }
        names
    }

    pub fn annotations_of<'t>(&self, declaration: Node<'t>) -> Annotations<'t> {
        let mut found = Vec::new();
        for (name, node) in written_on(declaration) {
            if !self.imports_lombok && !name.text().starts_with("lombok") {
                continue;
            }
            let written = dotted(name);
            let mut scopes = self.declared.get(&written).into_iter().flatten();
            if scopes.any(|scope| scope.contains(&name.range().start)) {
                continue;
            }
            if let Some(name) = self.in_lombok(&written) {
                found.push((name, Annotation(node)));
            }
        }
        Annotations(found)
    }

    /// The name that a written type has in Lombok, if it is one of Lombok's.
    pub fn of_type(&self, ty: &TypeRef) -> Option<&'static str> {
        let TypeRef::Named(segments) = ty else { return None };
        if !self.imports_lombok && segments.first()?.name != "lombok" {
            return None;
        }
        self.in_lombok(&segments.iter().map(|segment| &segment.name).join("."))
    }

    pub fn is_non_null(&self, declaration: Node) -> bool {
        written_on(declaration).any(|(name, _)| {
            let written = dotted(name);
            let is_honoured = |name: &Text| NULLNESS_LIBRARIES.iter().any(|library| name.starts_with(library));
            let names = || self.full_names(&written).into_iter();
            match last_segment(&written) {
                "NonNull" => names().any(|name| is_honoured(&name)),
                // Lombok has none of these, so `lombok.*` cannot be where they come from.
                "Nonnull" | "NotNull" | "RecentlyNonNull" => {
                    names().any(|name| is_honoured(&name) && !name.starts_with("lombok."))
                }
                _ => false,
            }
        })
    }

    fn in_lombok(&self, written: &str) -> Option<&'static str> {
        self.full_names(written).iter().find_map(|name| known(name))
    }

    /// Those that a written name may stand for.
    fn full_names(&self, written: &str) -> Vec<Text> {
        let (first, rest) = written.split_at(written.find('.').unwrap_or(written.len()));
        if let Some(path) = self.single.get(first) {
            return vec![format_compact!("{path}{rest}")];
        }
        let mut names = vec![Text::new(written)];
        names.extend(self.on_demand.iter().map(|path| format_compact!("{path}.{written}")));
        names
    }
}

fn known(full_name: &str) -> Option<&'static str> {
    KNOWN.iter().find_map(|(package, names)| {
        let name = full_name.strip_prefix(package)?.strip_prefix('.')?;
        let name = *names.iter().find(|known| **known == name)?;
        Some(if name == "Wither" { "With" } else { name })
    })
}

/// Each annotation, after the node of its name.
fn written_on(declaration: Node<'_>) -> impl Iterator<Item = (Node<'_>, Node<'_>)> {
    let modifiers = declaration.child(Kind::Modifiers);
    let annotations = modifiers.into_iter().flat_map(|modifiers| modifiers.children_of(Kind::Annotation));
    annotations.filter_map(|annotation| Some((annotation.children().next()?, annotation)))
}

fn dotted(name: Node) -> Text {
    identifiers(name).format(".").to_compact_string()
}

/// Lombok's annotations on one declaration, by their names without a package.
#[derive(Default)]
pub struct Annotations<'t>(Vec<(&'static str, Annotation<'t>)>);

impl<'t> Annotations<'t> {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn has(&self, name: &str) -> bool {
        self.get(name).is_some()
    }

    pub fn get(&self, name: &str) -> Option<Annotation<'t>> {
        self.0.iter().find(|(present, _)| *present == name).map(|&(_, annotation)| annotation)
    }
}

/// Lombok runs before names are resolved, so it accepts only literals as arguments.
#[derive(Clone, Copy)]
pub struct Annotation<'t>(Node<'t>);

impl<'t> Annotation<'t> {
    pub fn flag(self, key: &str) -> Option<bool> {
        Some(self.argument(key)?.kind() == Kind::True)
    }

    /// A string, which may be empty.
    pub fn text(self, key: &str) -> Option<&'t str> {
        self.argument(key).map(unquoted)
    }

    /// A string that is not empty.
    pub fn name(self, key: &str) -> Option<&'t str> {
        self.text(key).filter(|name| !name.is_empty())
    }

    pub fn texts(self, key: &str) -> Option<Vec<Text>> {
        Some(elements(self.argument(key)?).into_iter().map(|element| unquoted(element).into()).collect())
    }

    pub fn classes(self, key: &str) -> Vec<TypeRef> {
        let literals = self.argument(key).map(elements).unwrap_or_default();
        let literals = literals.into_iter().filter(|element| element.kind() == Kind::ClassLiteral);
        literals.map(|literal| TypeRef::dotted(&dotted(literal))).collect()
    }

    /// The modifier for an `AccessLevel`, or `None` for `AccessLevel.NONE`.
    pub fn access(self, key: &str, default: Flags) -> Option<Flags> {
        match self.argument(key).and_then(|level| identifiers(level).last()) {
            Some("NONE") => None,
            Some("PUBLIC") => Some(Flags::PUBLIC),
            Some("PROTECTED") => Some(Flags::PROTECTED),
            Some("PACKAGE" | "MODULE") => Some(Flags::empty()),
            Some("PRIVATE") => Some(Flags::PRIVATE),
            _ => Some(default),
        }
    }

    fn argument(self, key: &str) -> Option<Node<'t>> {
        for argument in self.0.child(Kind::AnnotationArguments)?.children() {
            if argument.kind() != Kind::AnnotationPair {
                return (key == "value").then_some(argument);
            }
            if argument.children().next().is_some_and(|name| name.text() == key) {
                return argument.child_after("=");
            }
        }
        None
    }
}

/// A single value may stand for an array of one.
fn elements(value: Node<'_>) -> Vec<Node<'_>> {
    if value.symbol_name() == "element_value_array_initializer" { value.children().collect() } else { vec![value] }
}

fn unquoted(literal: Node<'_>) -> &str {
    literal.text().trim_matches('"')
}
