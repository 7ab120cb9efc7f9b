//! The settings of `lombok.config` that change a member.

use super::naming::Style;
use crate::facts::outline::TypeRef;
use crate::facts::{Dialect, Text, qualifier};

#[derive(Default)]
pub struct Config {
    pub style: Style,
    /// `getxAxis` rather than `getXAxis`.
    pub follows_bean_capitalisation: bool,
    /// A `boolean` is named like any other field.
    pub has_no_is_prefix: bool,
    pub fields_are_private: bool,
    pub fields_are_final: bool,
    pub adds_private_constructor: bool,
    /// A `*` stands for the name of what is built.
    pub builder_name: Text,
    pub singular_uses_guava: bool,
    pub field_names_type: Text,
    pub field_names_are_upper_case: bool,
    pub logger_name: Text,
    pub logger_is_static: bool,
    pub custom_logger: Option<TypeRef>,
}

impl Config {
    pub fn of(dialect: &Dialect) -> Self {
        let text = |key: &str| dialect.lombok.get(key)?.last().map(Text::as_str);
        let flag = |key: &str| text(key).map(|value| value.eq_ignore_ascii_case("true"));
        let is_on = |key: &str| flag(key).unwrap_or(false);
        let name = |key: &str, default| Text::new(text(key).filter(|name| !name.is_empty()).unwrap_or(default));
        Self {
            style: Style {
                prefixes: dialect.lombok.get("lombok.accessors.prefix").cloned(),
                is_fluent: flag("lombok.accessors.fluent"),
                is_chained: flag("lombok.accessors.chain"),
                is_final: flag("lombok.accessors.makefinal"),
            },
            follows_bean_capitalisation: name("lombok.accessors.capitalization", "").eq_ignore_ascii_case("beanspec"),
            has_no_is_prefix: is_on("lombok.getter.noisprefix"),
            fields_are_private: is_on("lombok.fielddefaults.defaultprivate"),
            fields_are_final: is_on("lombok.fielddefaults.defaultfinal"),
            adds_private_constructor: is_on("lombok.noargsconstructor.extraprivate"),
            builder_name: name("lombok.builder.classname", "*Builder"),
            singular_uses_guava: is_on("lombok.singular.useguava"),
            field_names_type: name("lombok.fieldnameconstants.innertypename", "Fields"),
            field_names_are_upper_case: is_on("lombok.fieldnameconstants.uppercase"),
            logger_name: name("lombok.log.fieldname", "log"),
            logger_is_static: flag("lombok.log.fieldisstatic").unwrap_or(true),
            custom_logger: text("lombok.log.custom.declaration").and_then(logger_type),
        }
    }
}

/// Of `a.Logger a.Factory.create(TYPE)`. Without the first word, the logger is its own factory.
fn logger_type(declaration: &str) -> Option<TypeRef> {
    let (before_arguments, _) = declaration.split_once('(')?;
    let name = match before_arguments.trim().split_once(' ') {
        Some((logger, _)) => logger,
        None => qualifier(before_arguments),
    };
    Some(TypeRef::dotted(name))
}
