//! The values of constant expressions and of constant variables (JLS 15.29, 4.12.4).

use std::cell::RefCell;

use rustc_hash::FxHashMap;

use super::arguments::Arg;
use super::variables::{Meaning, Qualifier};
use super::{Env, Walk};
use crate::facts::code::Expr;
use crate::facts::constant::{Formula, Value};
use crate::facts::outline::{FieldDecl, Primitive};
use crate::facts::{Key, Text};
use crate::resolve::fold;
use crate::resolve::symbols::{Field, STRING, Scope, Ty};

/// Kept for one file only, so that the file records the key of each constant that it depends on.
#[derive(Default)]
pub struct Constants {
    /// `None` also while a field waits for others, which ends a cycle.
    of_fields: RefCell<FxHashMap<*const FieldDecl, Option<Value>>>,
    of_locals: Vec<Value>,
}

/// What a name in a formula stands for.
#[derive(Clone, Copy)]
enum Operand<'a> {
    Local(usize),
    Field(Field<'a>),
}

impl<'a> Walk<'_, 'a> {
    pub(super) fn constant(&self, expr: &Expr, env: Env<'a>) -> Option<Value> {
        let formula = Formula::of(expr, &self.code.names)?;
        let operands = self.operands(&formula, env)?;
        self.evaluate(&formula, &operands)
    }

    /// A value that may be narrowed to its target, as an `int` constant may.
    pub(super) fn narrowable(&mut self, expr: &'a Expr, env: Env<'a>) -> Arg<'a> {
        let arg = self.arg(expr, env);
        if matches!(arg, Arg::Typed(Ty::Prim(Primitive::Int)))
            && let Some(Value::Int(value)) = self.constant(expr, env)
        {
            return Arg::Constant(value);
        }
        arg
    }

    /// Keeps the value of a final local, if it is a constant.
    pub(super) fn keep_constant(&mut self, value: &Expr, ty: Ty<'a>, env: Env<'a>) -> Option<usize> {
        let ty = constant_type(ty)?;
        let value = fold::convert(self.constant(value, env)?, ty)?;
        self.constants.of_locals.push(value);
        Some(self.constants.of_locals.len() - 1)
    }

    /// Each constant may be defined by the one before it, thousands deep, so this does not recurse.
    pub(super) fn field_value(&self, wanted: Field<'a>) -> Option<Value> {
        let known = &self.constants.of_fields;
        // A field is visited twice: to find its operands, and when they have their values.
        let mut pending: Vec<(Field, Option<Vec<Operand>>)> = vec![(wanted, None)];
        while let Some((field, operands)) = pending.pop() {
            let (Some(formula), Some(ty)) = (&field.decl.formula, constant_type(field.ty)) else { continue };
            if let Some(operands) = operands {
                let value = self.evaluate(formula, &operands).and_then(|value| fold::convert(value, ty));
                known.borrow_mut().insert(field.decl, value);
                continue;
            }
            if known.borrow().contains_key(&std::ptr::from_ref(field.decl)) {
                continue;
            }
            known.borrow_mut().insert(field.decl, None);
            let class = field.owner;
            self.symbols.note_declared(class.file, || Key::constant(class.name, &field.decl.name));
            let Some(operands) = self.operands(formula, Env { class, scope: Scope::Body(class), locals: None }) else {
                continue;
            };
            pending.push((field, Some(operands.clone())));
            for operand in operands {
                if let Operand::Field(field) = operand {
                    pending.push((field, None));
                }
            }
        }
        known.borrow().get(&std::ptr::from_ref(wanted.decl))?.clone()
    }

    fn evaluate(&self, formula: &Formula, operands: &[Operand<'a>]) -> Option<Value> {
        let value_of = |operand: &Operand<'a>| match *operand {
            Operand::Local(index) => Some(self.constants.of_locals[index].clone()),
            Operand::Field(field) => self.field_value(field),
        };
        let values: Vec<Value> = operands.iter().map(value_of).collect::<Option<_>>()?;
        fold::evaluate(formula, &mut values.into_iter())
    }

    /// `None` if some name cannot be a constant.
    fn operands(&self, formula: &Formula, env: Env<'a>) -> Option<Vec<Operand<'a>>> {
        formula.names().into_iter().map(|parts| self.operand(parts, env)).collect()
    }

    fn operand(&self, parts: &[Text], env: Env<'a>) -> Option<Operand<'a>> {
        let mut meaning = self.simple_name(parts.first()?, env);
        for part in &parts[1..] {
            meaning = match meaning {
                Meaning::Type(ty) => self.select(Qualifier::Type(ty), part, env),
                Meaning::Package(path) => self.select(Qualifier::Package(path), part, env),
                _ => return None,
            };
        }
        match meaning {
            Meaning::Local(local) => local.constant.map(Operand::Local),
            Meaning::Field(field, _) if field.decl.formula.is_some() => Some(Operand::Field(field)),
            _ => None,
        }
    }
}

/// A primitive type, or else `String`. `None` for a type that has no constants.
fn constant_type(ty: Ty) -> Option<Option<Primitive>> {
    match ty {
        Ty::Prim(primitive) => Some(Some(primitive)),
        _ => ty.is(STRING).then_some(None),
    }
}
