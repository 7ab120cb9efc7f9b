//! Statements and patterns. Each branch adds one to the enclosing member's cyclomatic complexity.

use super::Lowering;
use super::declarations::Place;
use super::types::{self, Modifiers, declared_type, variable};
use crate::facts::Text;
use crate::facts::code::{Case, Catch, Expr, ForEach, Loop, Pattern, Stmt, Switch, Try, TypeScope, Variable};
use crate::facts::outline::{Flags, TypeRef};
use crate::java::syntax::{Kind, Node};

impl<'t> Lowering<'t> {
    pub(super) fn block(&mut self, node: Node<'t>) -> Vec<Stmt> {
        let mut statements = Vec::new();
        self.in_block(node, |this| {
            for child in node.children() {
                this.statement(child, &mut statements);
            }
        });
        statements
    }

    /// The statement in a position that takes exactly one.
    fn nested(&mut self, node: Option<Node<'t>>) -> Stmt {
        let mut statements = Vec::with_capacity(1);
        if let Some(node) = node.filter(|node| node.kind() != Kind::Token) {
            self.statement(node, &mut statements);
        }
        match <[Stmt; 1]>::try_from(statements) {
            Ok([only]) => only,
            Err(statements) => Stmt::Block(statements),
        }
    }

    fn statement(&mut self, node: Node<'t>, out: &mut Vec<Stmt>) {
        let label = || node.child(Kind::Identifier).map(|label| Text::new(label.text()));
        let statement = match node.kind() {
            Kind::Local => return self.locals(node, out),
            Kind::Error => return node.children().for_each(|child| self.statement(child, out)),
            Kind::ExpressionStatement => Stmt::Expr(self.only_expr(node)),
            Kind::Block | Kind::Assert | Kind::Synchronized => Stmt::Block(self.block(node)),
            Kind::If => self.if_chain(node),
            Kind::While | Kind::Do | Kind::For => self.basic_loop(node),
            Kind::ForEach => {
                self.member.branches += 1;
                let mut element = variable(node);
                element.ty = self.local_type(element.ty);
                let position = self.position(node.child_after(":").unwrap_or(node));
                let source = self.optional_expr(node.child_after(":"));
                Stmt::ForEach(Box::new(ForEach { element, source, position, body: self.nested(node.child_after(")")) }))
            }
            Kind::Switch => Stmt::Switch(self.switch(node, false)),
            Kind::Try => self.try_statement(node),
            Kind::Labeled => Stmt::Labeled(label().unwrap_or_default(), Box::new(self.nested(node.child_after(":")))),
            Kind::Return => Stmt::Return(node.children().next().map(|_| self.only_expr(node))),
            Kind::Yield => Stmt::Yield(self.only_expr(node)),
            Kind::Throw => Stmt::Throw(self.only_expr(node)),
            Kind::Break => Stmt::Break(label()),
            Kind::Continue => Stmt::Continue,
            kind if kind.is_type_declaration() => {
                let index = self.named_type(node, Place::Body);
                self.enter(node.range().end, TypeScope::AfterClass(index));
                Stmt::Class(index)
            }
            _ => Stmt::Expr(self.expr(node)),
        };
        out.push(statement);
    }

    fn locals(&mut self, node: Node<'t>, out: &mut Vec<Stmt>) {
        let written = declared_type(node);
        let is_final = Modifiers::of(node).flags().contains(Flags::FINAL) || self.lombok.is_val(&written);
        let base = self.local_type(written);
        for declarator in node.children_of(Kind::Declarator) {
            let ty = base.clone().array(types::dimensions(declarator));
            let value = declarator.child_after("=").map(|value| self.expr(value));
            let variable = Box::new(Variable { name: types::variable_name(declarator), ty });
            out.push(Stmt::Local { variable, value, is_final });
            if let Some(method) = self.lombok.cleanup_method(node) {
                out.push(Stmt::Cleanup(method, self.position(types::name_node(declarator))));
            }
        }
    }

    fn local_type(&self, written: TypeRef) -> TypeRef {
        if self.lombok.infers(&written) { TypeRef::Inferred } else { written }
    }

    fn if_chain(&mut self, mut node: Node<'t>) -> Stmt {
        let mut arms = Vec::with_capacity(1);
        loop {
            self.member.branches += 1;
            let mut parts =
                node.all_children().filter(|part| !matches!(part.kind(), Kind::Comment | Kind::Error)).skip(1);
            let condition = self.optional_expr(parts.next());
            arms.push((condition, self.nested(parts.next())));
            match parts.nth(1) {
                Some(next) if next.kind() == Kind::If => node = next,
                otherwise => return Stmt::If(arms, otherwise.map(|last| Box::new(self.nested(Some(last))))),
            }
        }
    }

    fn basic_loop(&mut self, node: Node<'t>) -> Stmt {
        self.member.branches += 1;
        let mut init = Vec::new();
        let mut condition = None;
        let mut update = Vec::new();
        let body = match node.kind() {
            Kind::While => {
                condition = Some(self.optional_expr(node.children().next()));
                self.nested(node.children().skip(1).last())
            }
            Kind::Do => {
                let body = self.nested(node.child_after("do"));
                condition = Some(self.optional_expr(node.child_after("while")));
                body
            }
            _ => {
                let mut clause = 0;
                for part in node.all_children().take_while(|part| part.kind() != Kind::Token || part.text() != ")") {
                    match (part.kind(), clause) {
                        (Kind::Token | Kind::Comment, _) => {}
                        (_, 0) => self.statement(part, &mut init),
                        (_, 1) => condition = Some(self.expr(part)),
                        _ => update.push(self.expr(part)),
                    }
                    clause += usize::from(part.kind() == Kind::Local || part.text() == ";");
                }
                self.nested(node.child_after(")"))
            }
        };
        Stmt::Loop(Box::new(Loop { init, condition, update, body, tests_first: node.kind() != Kind::Do }))
    }

    fn try_statement(&mut self, node: Node<'t>) -> Stmt {
        let mut lowered = Try::default();
        for part in node.children() {
            let block = |this: &mut Self| part.child(Kind::Block).map(|block| this.block(block)).unwrap_or_default();
            match part.kind() {
                Kind::Resources => {
                    for resource in part.children() {
                        let position = self.position(types::name_node(resource));
                        lowered.resources.push((self.resource(resource), position));
                    }
                }
                Kind::Catch => {
                    let parameter = part.child(Kind::CatchParameter).unwrap_or(part);
                    let alternatives = parameter.child(Kind::CatchType).map(types::types_in).unwrap_or_default();
                    lowered.catches.push(Catch {
                        name: types::variable_name(parameter),
                        alternatives,
                        body: block(self),
                    });
                }
                Kind::Finally => lowered.finally = block(self),
                _ => lowered.body.append(&mut self.block(part)),
            }
        }
        Stmt::Try(Box::new(lowered))
    }

    fn resource(&mut self, node: Node<'t>) -> Stmt {
        let Some(value) = node.child_after("=") else { return Stmt::Expr(self.only_expr(node)) };
        let mut variable = Box::new(variable(node));
        variable.ty = self.local_type(variable.ty);
        Stmt::Local { variable, value: Some(self.expr(value)), is_final: false }
    }

    pub(super) fn switch(&mut self, node: Node<'t>, has_value: bool) -> Box<Switch> {
        let selector = self.optional_expr(node.child(Kind::Parenthesized));
        let groups = node.child(Kind::SwitchBlock).into_iter().flat_map(Node::children);
        let cases = groups.map(|group| self.in_block(group, |this| this.case(group, has_value)));
        Box::new(Switch { selector, cases: cases.collect() })
    }

    fn case(&mut self, group: Node<'t>, has_value: bool) -> Case {
        let mut case = Case { is_rule: group.kind() == Kind::SwitchRule, ..Case::default() };
        for part in group.children() {
            match part.kind() {
                Kind::SwitchLabel => self.case_label(part, &mut case),
                Kind::ExpressionStatement if case.is_rule && has_value => {
                    case.body.push(Stmt::Yield(self.only_expr(part)));
                }
                _ => self.statement(part, &mut case.body),
            }
        }
        case
    }

    fn case_label(&mut self, label: Node<'t>, case: &mut Case) {
        self.member.branches += 1;
        case.is_default |= label.has_token("default");
        for part in label.children() {
            match part.kind() {
                Kind::Pattern => case.patterns.push(pattern(part)),
                Kind::Guard => {
                    let guard = self.only_expr(part);
                    case.guard = Some(match case.guard.take() {
                        Some(earlier) => Expr::Broken(vec![earlier, guard]),
                        None => guard,
                    });
                }
                Kind::Error => {}
                Kind::Identifier if part.text() == "default" => case.is_default = true,
                _ => case.constants.push(self.expr(part)),
            }
        }
    }
}

pub fn pattern(node: Node) -> Pattern {
    match node.kind() {
        Kind::Pattern => node.children().next().map_or(Pattern::Any, pattern),
        Kind::BindingPattern if types::type_child(node).is_some() => Pattern::Binding(variable(node)),
        Kind::RecordPattern => {
            let components = node.child(Kind::RecordPatternBody).into_iter().flat_map(Node::children);
            Pattern::Record(
                node.children().next().map(types::type_ref).unwrap_or_default(),
                components.map(pattern).collect(),
            )
        }
        _ => Pattern::Any,
    }
}
