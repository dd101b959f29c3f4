//! Which type a file's values have.

use std::collections::HashSet;

use twoport_core::{ConfigError, nearest};

use super::{Body, Form, Found, Grammar, Type, only};

const MOST_SUGGESTED: usize = 12;

impl<'a> Grammar<'a> {
    /// The type `name`, which may be `Module.Type`.
    pub fn root(&'a self, name: &str) -> Result<Found<'a>, ConfigError> {
        let (module, bare) =
            name.split_once('.').map_or((None, name), |(module, bare)| (Some(module), bare));
        let found: Vec<_> = self
            .everywhere(bare)
            .filter(|found| module.is_none_or(|module| found.module.name == module))
            .collect();
        let qualified = |found: &Found| format!("`{}.{bare}`", found.module.name);
        let mistake = match (&found[..], self.everywhere(bare).next()) {
            ([one], _) => return Ok(*one),
            ([one, other, ..], _) if one.module.name != other.module.name => {
                format!(
                    "several modules define it; write one of {}",
                    listed(found.iter().map(qualified))
                )
            }
            ([_, ..], _) => return only(&found).map_err(ConfigError::new),
            ([], Some(elsewhere)) => {
                format!("that module has no such type; did you mean {}?", qualified(&elsewhere))
            }
            ([], None) => match nearest(
                bare,
                self.names().filter(|name| name.starts_with(char::is_uppercase)),
            ) {
                Some(meant) => format!("the grammar has no `{name}`; did you mean `{meant}`?"),
                None => format!(
                    "the grammar has no `{name}`; likely ones are {}",
                    names(&self.outermost())
                ),
            },
        };
        Err(ConfigError::new(mistake).within("root_type"))
    }

    /// The one type with members that no other type uses.
    pub fn only_root(&'a self) -> Result<Found<'a>, ConfigError> {
        // A definition that cannot be read might be the root, or use the one that seems to be.
        self.definitions().iter().try_for_each(|found| found.body().map(drop))?;
        let mistake = match &self.outermost()[..] {
            [one] => return Ok(*one),
            [] => "missing key `root_type`; the grammar has no SEQUENCE, SET or CHOICE that could be it".into(),
            several => format!("missing key `root_type`; it could be {}", names(several)),
        };
        Err(ConfigError::new(mistake))
    }

    /// In the order of the files.
    fn definitions(&'a self) -> Vec<Found<'a>> {
        let mut all = Vec::new();
        for module in &self.modules {
            let first = all.len();
            all.extend(module.definitions.values().map(|definition| Found { module, definition }));
            all[first..].sort_by_key(|found| (found.definition.line, found.definition.name));
        }
        all
    }

    fn outermost(&'a self) -> Vec<Found<'a>> {
        let (mut all, mut used) = (self.definitions(), HashSet::new());
        for Found { definition, .. } in &all {
            used.extend(
                definition
                    .tokens
                    .iter()
                    .map(|token| token.text)
                    .filter(|text| *text != definition.name),
            );
        }
        all.retain(|found| {
            !used.contains(found.definition.name)
                && found.definition.parameters.is_empty()
                && self.has_members(*found)
        });
        all
    }

    fn has_members(&'a self, mut found: Found<'a>) -> bool {
        // The bound ends a circle of aliases.
        for _ in 0..64 {
            let Ok(Body::Type(r#type)) = found.body() else { return false };
            match untagged(r#type).form {
                Form::Members(..) | Form::List { .. } => return true,
                Form::Reference(name, _) => match self.find(found.module, name, r#type.line) {
                    Ok(next) => found = next,
                    Err(_) => return true,
                },
                _ => return false,
            }
        }
        false
    }
}

fn untagged<'t, 'a>(r#type: &'t Type<'a>) -> &'t Type<'a> {
    match &r#type.form {
        Form::Tagged { inner, .. } => untagged(inner),
        _ => r#type,
    }
}

fn names(found: &[Found]) -> String {
    listed(found.iter().map(|found| format!("`{}`", found.definition.name)))
}

fn listed(items: impl ExactSizeIterator<Item = String>) -> String {
    let more = items.len().saturating_sub(MOST_SUGGESTED);
    let shown = items.take(MOST_SUGGESTED).collect::<Vec<_>>().join(", ");
    if more > 0 { format!("{shown} and {more} more") } else { shown }
}
