//! The syntax of a type.

use asn1_rs::Tag;
use winnow::combinator::{delimited, opt};
use winnow::{Parser, Result};

use super::syntax::{balanced, eat, expected, is_next, mark, refusal, value, word};
use super::{Argument, Form, Group, Member, Name, NamedNumber, Simple, Tagging, Tokens, Type};
use super::{comma_separated, within_braces};
use crate::tag::{Class, UNIVERSAL_TYPES};

/// Types written one within another. Real grammars stay under ten.
const MOST_NESTING: usize = 64;

pub(super) fn r#type<'a>(input: &mut Tokens<'a>) -> Result<Type<'a>> {
    nested(input, 0)
}

fn nested<'a>(input: &mut Tokens<'a>, depth: usize) -> Result<Type<'a>> {
    if depth > MOST_NESTING {
        return Err(refusal("types nested no more than 64 deep"));
    }
    let line = input.first().map_or(0, |token| token.line);
    let form = form(input, depth + 1)?;
    Ok(Type { line, form, constraints: constraints.take().parse_next(input)? })
}

fn constraints(input: &mut Tokens) -> Result<()> {
    // Some grammars leave the outer brackets of `(SIZE (…))` out.
    while is_next(input, "(") || (is_next(input, "SIZE") && is_next(&input[1..], "(")) {
        eat(input, "SIZE");
        balanced(input)?;
    }
    Ok(())
}

fn form<'a>(input: &mut Tokens<'a>, depth: usize) -> Result<Form<'a>> {
    if eat(input, "[") {
        return tagged(input, depth);
    }
    if let Some(tag) = universal(input) {
        let names = if is_next(input, "{") || tag == Tag::Enumerated {
            named_numbers(input)?
        } else {
            Vec::new()
        };
        return Ok(Form::Simple(Simple(tag), names));
    }
    let is_reserved = ["OPTIONAL", "DEFAULT"].iter().any(|reserved| is_next(input, reserved));
    if is_reserved || !input.first().is_some_and(|token| token.is_word()) {
        return Err(refusal("a type"));
    }
    Ok(match word(input)? {
        "CHOICE" => Form::Members(Group::Choice, members(input, depth)?),
        "SEQUENCE" if is_next(input, "{") => Form::Members(Group::Sequence, members(input, depth)?),
        "SET" if is_next(input, "{") => Form::Members(Group::Set, members(input, depth)?),
        list @ ("SEQUENCE" | "SET") => {
            (constraints, mark("OF")).parse_next(input)?;
            // An item may have a name, which BER has no use for.
            if let [name, next, ..] = input
                && name.is_word()
                && !name.is_capitalised()
                && (next.is_capitalised() || *next == "[")
                && !input.get(2).is_some_and(|token| *token == "::=")
            {
                word(input)?;
            }
            Form::List { is_set: list == "SET", item: nested(input, depth)?.into() }
        }
        "ANY" => {
            opt((mark("DEFINED"), mark("BY"), word)).parse_next(input)?;
            Form::Any
        }
        "INSTANCE" => (mark("OF"), word)
            .map(|_| Form::Simple(Simple(Tag::External), Vec::new()))
            .parse_next(input)?,
        alternative if eat(input, "<") => {
            Form::Selection(alternative, nested(input, depth)?.into())
        }
        name => reference(input, name, depth)?,
    })
}

/// The name of a built-in type, which may be two words.
fn universal(input: &mut Tokens) -> Option<Tag> {
    UNIVERSAL_TYPES.iter().find_map(|&(name, tag)| {
        let mut rest = *input;
        let is_spelt = name.starts_with(rest.first()?.text)
            && name.split(' ').all(|part| eat(&mut rest, part));
        (is_spelt && !matches!(tag, Tag::Sequence | Tag::Set)).then(|| {
            *input = rest;
            tag
        })
    })
}

fn tagged<'a>(input: &mut Tokens<'a>, depth: usize) -> Result<Form<'a>> {
    let classes = [
        ("UNIVERSAL", Class::Universal),
        ("APPLICATION", Class::Application),
        ("PRIVATE", Class::Private),
    ];
    let class = classes
        .into_iter()
        .find(|(name, _)| eat(input, name))
        .map_or(Class::Context, |(_, class)| class);
    let number = value(input)?;
    mark("]").parse_next(input)?;
    let modes = [("IMPLICIT", Tagging::Implicit), ("EXPLICIT", Tagging::Explicit)];
    let tagging = modes.into_iter().find(|(name, _)| eat(input, name)).map(|(_, tagging)| tagging);
    Ok(Form::Tagged { class, number, tagging, inner: nested(input, depth)?.into() })
}

fn reference<'a>(input: &mut Tokens<'a>, first: &'a str, depth: usize) -> Result<Form<'a>> {
    let mut name = Name { module: None, name: first };
    let mut field = None;
    while eat(input, ".") {
        match balanced(input)?[0].text {
            text if text.starts_with('&') => field = Some(text),
            text => name = Name { module: Some(name.name), name: text },
        }
    }
    if let Some(field) = field {
        return Ok(Form::ClassField(name, field));
    }
    let given = if is_next(input, "{") { within_braces(balanced(input)?) } else { None };
    let argument = |tokens: Tokens<'a>| {
        let mut rest = tokens;
        Argument { tokens, r#type: nested(&mut rest, depth).ok().filter(|_| rest.is_empty()) }
    };
    Ok(Form::Reference(name, comma_separated(given.unwrap_or_default()).map(argument).collect()))
}

/// `{ item, item, ..., item }`. Each item is told whether it is an extension addition.
fn list<'a, T>(
    input: &mut Tokens<'a>,
    mut item: impl FnMut(&mut Tokens<'a>, bool) -> Result<T>,
) -> Result<Vec<T>> {
    mark("{").parse_next(input)?;
    let (mut items, mut is_addition) = (Vec::new(), false);
    loop {
        // Commas to spare do no harm, nor do the brackets around a version's additions.
        while eat(input, ",") || eat(input, "]") {}
        if eat(input, "}") {
            return Ok(items);
        } else if eat(input, "...") {
            is_addition = !is_addition;
            opt((mark("!"), value)).parse_next(input)?;
        } else if eat(input, "[") {
            (mark("["), opt((balanced, mark(":")))).parse_next(input)?;
        } else {
            items.push(item(input, is_addition)?);
            if ![",", "}", "]", "..."].iter().any(|end| is_next(input, end)) {
                return Err(refusal("`,` or `}`"));
            }
        }
    }
}

fn named_numbers<'a>(input: &mut Tokens<'a>) -> Result<Vec<NamedNumber<'a>>> {
    list(input, |input, is_addition| {
        // Names such as `3gpp` and `5GS` are not ASN.1, but they are in use.
        let name =
            if input.first().is_some_and(|token| token.text.starts_with(char::is_alphanumeric)) {
                balanced(input)?[0].text
            } else {
                word(input)?
            };
        let number = if is_next(input, "(") {
            delimited(mark("("), value, mark(")")).parse_next(input)?
        } else {
            &[]
        };
        Ok(NamedNumber { name, number, is_addition })
    })
}

fn members<'a>(input: &mut Tokens<'a>, depth: usize) -> Result<Vec<Member<'a>>> {
    list(input, |input, is_addition| {
        let name = match word.context(expected("a field")).parse_next(input)? {
            "COMPONENTS" if eat(input, "OF") => None,
            name => Some(name),
        };
        let r#type = nested(input, depth)?;
        let is_optional = eat(input, "OPTIONAL");
        let default = eat(input, "DEFAULT").then(|| value(input)).transpose()?;
        Ok(Member { name, r#type, is_optional, default, is_addition })
    })
}
