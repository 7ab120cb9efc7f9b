//! Written types and annotations. One pass over the whole tree finds them, whatever construct they stand in.

use super::Lowering;
use super::types::{self, Modifiers, declared_name};
use crate::facts::Text;
use crate::facts::code::{Expr, NameIndex, Role};
use crate::facts::mentions::{Annotation, AnnotationUse, Argument, Dotted, Subject};
use crate::java::syntax::{Kind, Node};

impl<'t> Lowering<'t> {
    /// A node comes before those inside it, so a construct can claim its own names, and the rest are plain types.
    pub(super) fn mentions(&mut self, root: Node<'t>) {
        for node in root.descendants() {
            match node.kind() {
                Kind::TypeIdentifier | Kind::ScopedType => self.mention(node, Role::Type),
                Kind::Superclass => self.mention_children(node, Role::Extends),
                Kind::Interfaces => {
                    let role = if node.has_token("extends") { Role::Extends } else { Role::Implements };
                    self.mention_children(node, role);
                }
                Kind::New => self.mention_children(node, Role::New),
                Kind::Cast => self.mention_children(node, Role::Cast),
                Kind::InstanceOf | Kind::BindingPattern => self.mention_children(node, Role::InstanceOf),
                Kind::RecordPattern => self.mention(node.children().next().unwrap_or(node), Role::InstanceOf),
                Kind::ClassLiteral => self.mention_children(node, Role::Class),
                Kind::CatchType => self.mention_children(node, Role::Catch),
                Kind::Other if node.symbol_name() == "throws" => self.mention_children(node, Role::Throws),
                Kind::Other if node.symbol_name() == "permits" => self.mention_children(node, Role::Permits),
                Kind::Annotation => self.annotate(node, Subject::TypeUse, Vec::new()),
                Kind::Package => {
                    for annotation in node.children_of(Kind::Annotation) {
                        self.annotate(annotation, Subject::Package, vec![self.out.outline.package.clone()]);
                    }
                }
                Kind::Record => {
                    self.annotations_of(node, Subject::Type);
                    for component in node.child(Kind::Parameters).into_iter().flat_map(Node::children) {
                        self.annotations_of(component, Subject::RecordComponent);
                    }
                }
                Kind::Method => self.annotations_of(node, Subject::Method),
                Kind::Constructor | Kind::CompactConstructor => self.annotations_of(node, Subject::Constructor),
                Kind::Field | Kind::EnumConstant => self.annotations_of(node, Subject::Field),
                Kind::Parameter | Kind::SpreadParameter => self.annotations_of(node, Subject::Parameter),
                Kind::Local | Kind::ForEach | Kind::CatchParameter => self.annotations_of(node, Subject::Variable),
                kind if kind.is_type_declaration() => self.annotations_of(node, Subject::Type),
                _ => {}
            }
        }
    }

    fn mention_children(&mut self, parent: Node<'t>, role: Role) {
        let list = parent.child(Kind::TypeList).unwrap_or(parent);
        for child in list.children().filter(|child| child.kind().is_type()) {
            self.mention(child, role);
        }
    }

    fn mention(&mut self, ty: Node<'t>, role: Role) {
        if self.is_claimed(ty) || ty.text() == "var" {
            return;
        }
        if let Some(dotted) = self.dotted(ty, role) {
            self.out.code.mentions.types.push(dotted);
        }
    }

    /// Claims the parts of a type's name, without its arguments. `None` if it has no name, as `int[]`.
    pub(super) fn dotted(&mut self, node: Node<'t>, role: Role) -> Option<Dotted> {
        let first = self.out.code.names.len() as NameIndex;
        types::visit_name_parts(node, &mut |part| {
            self.claim(part);
            self.name(part, if role == Role::Import { role } else { Role::Qualifier });
        });
        self.out.code.names[first as usize..].last_mut()?.role = role;
        Some(first..self.out.code.names.len() as NameIndex)
    }

    /// Keeps this pass from taking a name, or an annotation, that has been read.
    pub(super) fn claim(&mut self, node: Node) {
        self.claimed.insert(node.range().start);
    }

    fn is_claimed(&self, node: Node) -> bool {
        self.claimed.contains(&node.range().start)
    }

    fn annotations_of(&mut self, declaration: Node<'t>, subject: Subject) {
        for (_, annotation) in Modifiers::of(declaration).annotations() {
            let mut names: Vec<Text> =
                declaration.children_of(Kind::Declarator).map(|it| declared_name(it).into()).collect();
            if names.is_empty() {
                names.push(declared_name(declaration).into());
            }
            self.annotate(annotation, subject, names);
        }
    }

    fn annotate(&mut self, node: Node<'t>, subject: Subject, subject_names: Vec<Text>) {
        if self.is_claimed(node) {
            return;
        }
        let position = self.position(node);
        if let Some(annotation) = self.annotation(node) {
            self.out.code.mentions.annotations.push(AnnotationUse { annotation, position, subject, subject_names });
        }
    }

    fn annotation(&mut self, node: Node<'t>) -> Option<Annotation> {
        self.claim(node);
        let name = self.dotted(node.children().next()?, Role::Annotation)?;
        self.out.code.mentions.types.push(name.clone());
        let mut arguments = Vec::new();
        for argument in node.child(Kind::AnnotationArguments).into_iter().flat_map(Node::children) {
            match (argument.kind(), argument.children().next(), argument.child_after("=")) {
                (Kind::AnnotationPair, Some(key), Some(value)) => {
                    arguments.push((key.text().into(), self.argument(value)));
                }
                _ => arguments.push(("value".into(), self.argument(argument))),
            }
        }
        Some(Annotation { name, arguments })
    }

    fn argument(&mut self, node: Node<'t>) -> Argument {
        if node.symbol_name() == "element_value_array_initializer" {
            return Argument::List(node.children().map(|element| self.argument(element)).collect());
        }
        if node.kind() == Kind::Annotation
            && let Some(annotation) = self.annotation(node)
        {
            return Argument::Annotation(annotation);
        }
        // Only broken code has these here, where no member is open to take their calls and classes.
        let needs_member = |part: Node| {
            matches!(part.kind(), Kind::Call | Kind::New | Kind::Reference | Kind::Lambda | Kind::Switch | Kind::Error)
        };
        let value = if node.descendants().any(needs_member) { Expr::Broken(Vec::new()) } else { self.expr(node) };
        Argument::Value(value, node.text().into())
    }
}
