//! Which methods override or implement which (JLS 8.4.8.1).

use itertools::Itertools;

use super::Walk;
use crate::facts::Key;
use crate::facts::outline::{CONSTRUCTOR, Flags};
use crate::resolve::Override;
use crate::resolve::symbols::{Class, Method};

impl<'a> Walk<'_, 'a> {
    pub(super) fn record_overrides(&mut self, method: &'a Method<'a>) {
        let symbols = self.symbols;
        let class = method.owner;
        let name = &method.decl.name;
        if self.watch.is_some() || !is_virtual(method) {
            return;
        }
        for &owner in symbols.lineage(class).classes.iter().skip(1) {
            for &above in symbols.overloads_like(symbols.declared_methods(owner, name), method) {
                let is_member = symbols.is_inherited(above.decl.flags, owner, class)
                    && (above.is(Flags::PUBLIC) || !class.is_interface());
                if is_virtual(above) && is_member && symbols.same_signature(method, above, symbols.this_type(class)) {
                    self.record_override(method, above, None);
                }
            }
        }
    }

    /// A class may implement an interface with a method of its superclass, which knows nothing of that interface.
    pub(super) fn record_inherited_implementations(&mut self, class: &'a Class<'a>) {
        let symbols = self.symbols;
        let Some(&superclass) = symbols.parents(class).first().filter(|superclass| superclass.file.is_source()) else {
            return;
        };
        for &interface in symbols.lineage(class).classes {
            if !interface.is_interface() || symbols.is_subclass(superclass, interface) {
                continue;
            }
            symbols.note_declared(interface.file, || Key::method_names(interface.name));
            for name in interface.decl.methods.iter().map(|method| &method.name).sorted().dedup() {
                for &above in symbols.declared_methods(interface, name).iter().filter(|above| is_virtual(above)) {
                    let is_inherited = |method: &&&'a Method<'a>| {
                        method.owner != class
                            && !method.owner.is_interface()
                            && method.decl.id.is_some()
                            && symbols.same_signature(method, above, symbols.this_type(class))
                    };
                    let members = symbols.overloads_like(symbols.methods(class, name), above);
                    if let Some(&method) = members.iter().find(is_inherited) {
                        self.record_override(method, above, Some(class));
                    }
                }
            }
        }
    }

    fn record_override(&mut self, below: &'a Method<'a>, above: &'a Method<'a>, heir: Option<&'a Class<'a>>) {
        self.out.overrides.push(Override {
            name: below.decl.name.clone(),
            below: self.target(below),
            above: self.target(above),
            inherited_by: heir.map(|heir| heir.name.into()),
        });
    }
}

pub fn is_virtual(method: &Method) -> bool {
    !method.is(Flags::STATIC) && !method.is(Flags::PRIVATE) && method.decl.name != CONSTRUCTOR
}
