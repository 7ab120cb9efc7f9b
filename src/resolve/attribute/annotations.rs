//! The arguments of annotations, as JSON.

use serde_json::{Map, Value as Json, json};

use super::{Env, Walk};
use crate::facts::Text;
use crate::facts::code::{Expr, NameIndex};
use crate::facts::constant::Value;
use crate::facts::mentions::{Annotation, Argument};
use crate::facts::outline::TypeRef;
use crate::resolve::symbols::File;
use crate::resolve::{AnnotationValue, simple_name};

impl<'a> Walk<'_, 'a> {
    /// It needs the names of the annotations to have been resolved.
    pub(super) fn annotations(&mut self, file: &'a File<'a>) {
        for used in &self.code.mentions.annotations {
            let annotation = &used.annotation;
            let arguments = match self.env_at(annotation.name.start, file) {
                Some(env) => self.arguments_of(annotation, env),
                None => Map::new(),
            };
            let arguments = if arguments.is_empty() { "{}".into() } else { Json::Object(arguments).to_string().into() };
            self.out.annotations.push(AnnotationValue { type_name: self.annotation_name(annotation), arguments });
        }
    }

    fn env_at(&self, name: NameIndex, file: &'a File<'a>) -> Option<Env<'a>> {
        let context = self.code.contexts[self.code.names[name as usize].context as usize];
        let class = file.classes[context.type_index? as usize].get()?;
        Some(Env { class, scope: self.scope_of(name, file)?, locals: None })
    }

    /// As it is written, if its package is not known.
    fn annotation_name(&self, annotation: &Annotation) -> Text {
        let used = self.out.uses[annotation.name.end as usize - 1].as_ref();
        let written = || itertools::join(annotation.name.clone().map(|part| self.text(part)), ".").into();
        used.and_then(|used| used.target_type.clone()).unwrap_or_else(written)
    }

    fn arguments_of(&mut self, annotation: &'a Annotation, env: Env<'a>) -> Map<String, Json> {
        annotation.arguments.iter().map(|(key, value)| (key.to_string(), self.argument(value, env))).collect()
    }

    fn argument(&mut self, argument: &'a Argument, env: Env<'a>) -> Json {
        match argument {
            Argument::List(elements) => elements.iter().map(|element| self.argument(element, env)).collect(),
            Argument::Annotation(inner) => {
                let mut object = self.arguments_of(inner, env);
                object.insert("@".into(), self.annotation_name(inner).as_str().into());
                object.into()
            }
            Argument::Value(expr, written) => {
                self.visit(expr, env);
                let value = self.constant(expr, env).map(to_json);
                value.or_else(|| self.symbolic(expr, env)).unwrap_or_else(|| written.as_str().into())
            }
        }
    }

    /// A class literal as its binary name, and an enum constant as `Type.NAME` however it is imported.
    fn symbolic(&self, expr: &'a Expr, env: Env<'a>) -> Option<Json> {
        match expr {
            Expr::ClassLiteral(ty) if **ty == TypeRef::Void => Some("void".into()),
            Expr::ClassLiteral(ty) => Some(self.symbols.erased_name(self.symbols.ty(ty, env.scope))?.as_str().into()),
            Expr::Name(name) | Expr::Field(_, name) => {
                let owner =
                    self.out.uses[*name as usize].as_ref().filter(|used| used.is_field)?.target_type.as_ref()?;
                Some(format!("{}.{}", simple_name(owner), self.text(*name)).into())
            }
            _ => None,
        }
    }
}

fn to_json(value: Value) -> Json {
    let text = value.to_string();
    match value {
        Value::Boolean(value) => json!(value),
        Value::Char(_) | Value::String(_) => text.into(),
        // JSON has no NaN and no infinities.
        _ => text.parse().map_or_else(|_| text.as_str().into(), Json::Number),
    }
}
