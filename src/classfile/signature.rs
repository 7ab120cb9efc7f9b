//! Generic signatures (JVMS 4.7.9.1). A descriptor is a signature without generics, so they share this parser.

use super::dotted;
use crate::facts::outline::{Primitive, TypeParam, TypeRef};

const MAX_DEPTH: usize = 300;

/// The type parameters, the superclass and the interfaces.
pub fn class(text: &str) -> Result<(Vec<TypeParam>, TypeRef, Vec<TypeRef>), String> {
    read(text, |input| {
        let params = input.type_params()?;
        let superclass = input.ty(0)?;
        let mut interfaces = Vec::new();
        while !input.0.is_empty() {
            interfaces.push(input.ty(0)?);
        }
        Some((params, superclass, interfaces))
    })
}

pub fn method(text: &str) -> Result<(Vec<TypeParam>, Vec<TypeRef>, TypeRef), String> {
    read(text, |input| {
        let type_params = input.type_params()?;
        input.eat('(').then_some(())?;
        Some((type_params, input.types_until(')', 0)?, input.ty(0)?))
    })
}

pub fn field(text: &str) -> Result<TypeRef, String> {
    read(text, |input| input.ty(0))
}

fn read<T>(text: &str, parse: impl FnOnce(&mut Input) -> Option<T>) -> Result<T, String> {
    parse(&mut Input(text)).ok_or_else(|| "it has a malformed signature".into())
}

struct Input<'a>(&'a str);

impl<'a> Input<'a> {
    fn eat(&mut self, expected: char) -> bool {
        self.0.strip_prefix(expected).map(|rest| self.0 = rest).is_some()
    }

    fn name_until(&mut self, ends: &[char]) -> Option<&'a str> {
        let (name, rest) = self.0.split_at(self.0.find(ends)?);
        self.0 = rest;
        Some(name)
    }

    fn type_params(&mut self) -> Option<Vec<TypeParam>> {
        let mut params = Vec::new();
        if self.eat('<') {
            while !self.eat('>') {
                let mut param = TypeParam { name: self.name_until(&[':'])?.into(), bounds: Vec::new() };
                while self.eat(':') {
                    // The class bound is empty when the first bound is an interface.
                    if !self.0.starts_with([':', '>']) {
                        param.bounds.push(self.ty(0)?);
                    }
                }
                params.push(param);
            }
        }
        Some(params)
    }

    fn types_until(&mut self, end: char, depth: usize) -> Option<Vec<TypeRef>> {
        let mut types = Vec::new();
        while !self.eat(end) {
            types.push(self.ty(depth + 1)?);
        }
        Some(types)
    }

    fn ty(&mut self, depth: usize) -> Option<TypeRef> {
        let tag = self.0.chars().next().filter(|_| depth < MAX_DEPTH)?;
        self.eat(tag);
        Some(match tag {
            'V' => TypeRef::Void,
            '*' => TypeRef::Wildcard,
            '+' => TypeRef::Extends(Box::new(self.ty(depth + 1)?)),
            '-' => TypeRef::Super(Box::new(self.ty(depth + 1)?)),
            '[' => self.ty(depth + 1)?.array(1),
            'T' => {
                let variable = TypeRef::simple(self.name_until(&[';'])?);
                self.eat(';');
                variable
            }
            'L' => self.class_type(depth)?,
            _ => TypeRef::Primitive(Primitive::ALL["ZBSCIJFD".find(tag)?]),
        })
    }

    fn class_type(&mut self, depth: usize) -> Option<TypeRef> {
        let mut name = dotted(self.name_until(&['<', '.', ';'])?);
        let mut args = Vec::new();
        loop {
            if self.eat('<') {
                args = [self.types_until('>', depth)?, args].concat();
            }
            if !self.eat('.') {
                return self.eat(';').then_some(TypeRef::Binary(name, args));
            }
            name.extend(["$", self.name_until(&['<', '.', ';'])?]);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_inner_type_lists_its_own_arguments_first() {
        let expected = TypeRef::Binary("p.Outer$Inner".into(), vec![TypeRef::Wildcard, TypeRef::simple("T")]);
        assert_eq!(field("Lp/Outer<TT;>.Inner<*>;"), Ok(expected));
    }

    #[test]
    fn every_truncation_and_absurd_depth_is_an_error() {
        let text = "<T::Ljava/lang/Comparable<-TT;>;>([[ILjava/util/List<+TT;>;)TT;";
        assert_eq!(method(text).unwrap().1.len(), 2);
        assert!((0..text.len()).all(|end| method(&text[..end]).is_err()));
        assert!(field(&format!("{}I", "[".repeat(60_000))).is_err());
    }
}
