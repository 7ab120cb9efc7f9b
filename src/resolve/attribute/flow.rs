//! Whether control can run off the end of a statement (JLS 14.22). That decides where a pattern's
//! variables are in scope, and whether a lambda has a value.

use crate::facts::code::{Expr, Stmt};

pub struct Flow<'f> {
    /// Whether a loop's condition is the constant `true`.
    pub is_true: &'f dyn Fn(&Expr) -> bool,
}

impl Flow<'_> {
    pub fn completes_normally(&self, statement: &Stmt) -> bool {
        let completes_normally = |statement| self.completes_normally(statement);
        let block_completes = |statements| self.block_completes(statements);
        match statement {
            Stmt::Return(_) | Stmt::Throw(_) | Stmt::Yield(_) | Stmt::Break(_) | Stmt::Continue => false,
            Stmt::Block(statements) => block_completes(statements),
            Stmt::If(arms, otherwise) => {
                otherwise.as_deref().is_none_or(completes_normally)
                    || arms.iter().any(|(_, then)| completes_normally(then))
            }
            Stmt::Loop(it) => {
                let is_endless = it.condition.as_ref().is_none_or(self.is_true);
                let reaches_test = || {
                    it.tests_first
                        || completes_normally(&it.body)
                        || contains(&it.body, &|it| matches!(it, Stmt::Continue))
                };
                !is_endless && reaches_test() || breaks_out(&it.body)
            }
            Stmt::Switch(switch) => {
                let is_exhaustive = switch.cases.iter().any(|case| case.is_default || !case.patterns.is_empty());
                let mut ends =
                    switch.cases.iter().rev().enumerate().filter(|(from_last, case)| case.is_rule || *from_last == 0);
                !is_exhaustive
                    || ends.any(|(_, case)| block_completes(&case.body))
                    || switch.cases.iter().flat_map(|it| &it.body).any(breaks_out)
            }
            Stmt::Try(it) => {
                block_completes(&it.finally)
                    && (block_completes(&it.body) || it.catches.iter().any(|catch| block_completes(&catch.body)))
            }
            Stmt::Labeled(label, body) => {
                completes_normally(body) || contains(body, &|it| matches!(it, Stmt::Break(Some(to)) if to == label))
            }
            _ => true,
        }
    }

    pub fn block_completes(&self, statements: &[Stmt]) -> bool {
        statements.last().is_none_or(|last| self.completes_normally(last))
    }
}

/// Whether a statement holds an unlabelled `break` that leaves it.
pub fn breaks_out(statement: &Stmt) -> bool {
    match statement {
        Stmt::Break(label) => label.is_none(),
        Stmt::Loop(_) | Stmt::ForEach(_) | Stmt::Switch(_) => false,
        _ => any_child(statement, &breaks_out),
    }
}

pub fn contains(statement: &Stmt, wanted: &dyn Fn(&Stmt) -> bool) -> bool {
    wanted(statement) || any_child(statement, &|child| contains(child, wanted))
}

fn any_child(statement: &Stmt, test: &dyn Fn(&Stmt) -> bool) -> bool {
    match statement {
        Stmt::Block(statements) => statements.iter().any(test),
        Stmt::If(arms, otherwise) => arms.iter().map(|(_, then)| then).chain(otherwise.as_deref()).any(test),
        Stmt::Loop(it) => test(&it.body),
        Stmt::ForEach(it) => test(&it.body),
        Stmt::Switch(switch) => switch.cases.iter().flat_map(|case| &case.body).any(test),
        Stmt::Try(it) => {
            it.body.iter().chain(it.catches.iter().flat_map(|catch| &catch.body)).chain(&it.finally).any(test)
        }
        Stmt::Labeled(_, body) => test(body),
        _ => false,
    }
}
