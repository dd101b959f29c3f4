//! DEFAULT values. An encoder leaves them out, so the decoder has to put them back.

use asn1_rs::Tag as Universal;
use twoport_core::ConfigError;

use super::resolve::{Resolved, Scope};
use super::{NodeId, Plan, Preset, Shape};
use crate::grammar::{Form, Simple, Token, Tokens, comma_separated, within_braces};

/// The highest named bit that a default may set.
const MOST_BITS: i128 = 1 << 16;

fn unfit(tokens: Tokens) -> ConfigError {
    let text = tokens.iter().take(12).map(|token| token.text).collect::<Vec<_>>().join(" ");
    ConfigError::new(format!("`{text}` is not a value of its type"))
}

/// The value `tokens`, which were written in `scope`, of `node`, whose type is `resolved`.
pub(super) fn preset<'a>(
    plan: &Plan,
    node: NodeId,
    resolved: &Resolved<'a>,
    tokens: Tokens<'a>,
    scope: &Scope<'a>,
) -> Result<Option<Preset>, ConfigError> {
    if let Form::Simple(Simple(tag), names) = resolved.form {
        let contents = contents(*tag, &resolved.scope.numbered(names)?, tokens, scope)?;
        return Ok(Some(Preset::Contents(contents)));
    }
    let (tokens, scope) = scope.value(tokens, &[])?;
    let pieces = || within_braces(tokens).map(comma_separated).ok_or_else(|| unfit(tokens));
    let member = |piece: Tokens<'a>| {
        let (components, children) = (resolved.components()?, plan.children(node));
        let found =
            components.iter().zip(children).find(|(component, _)| piece[0] == component.name);
        let ((component, &child), value) = match (found, &piece[1..]) {
            (Some(found), [colon, value @ ..]) if *colon == ":" && !value.is_empty() => {
                (found, value)
            }
            (Some(found), value @ [_, ..]) => (found, value),
            _ => return Err(unfit(piece)),
        };
        Ok(preset(plan, child, &component.resolve()?, value, &scope)?.map(|preset| (child, preset)))
    };
    Ok(match (&plan.nodes[node].shape, resolved.form) {
        (Shape::List(_), Form::List { item, .. }) => {
            let item = resolved.scope.resolve(item)?;
            let items = pieces()?.map(|piece| preset(plan, node + 1, &item, piece, &scope));
            items.collect::<Result<Option<_>, _>>()?.map(Preset::Items)
        }
        (Shape::Struct(..), _) => {
            pieces()?.map(member).collect::<Result<Option<_>, _>>()?.map(Preset::Members)
        }
        (Shape::Choice(_), _) => member(tokens)?.map(|chosen| Preset::Members(vec![chosen])),
        // What is kept undecoded has no bytes to keep.
        _ => None,
    })
}

/// As BER would have the value.
fn contents<'a>(
    tag: Universal,
    named: &[(&str, i128)],
    tokens: Tokens<'a>,
    scope: &Scope<'a>,
) -> Result<Vec<u8>, ConfigError> {
    if matches!(tag, Universal::Integer | Universal::Enumerated) {
        let number = scope.integer(tokens, named)?;
        let spare = if number < 0 { number.leading_ones() } else { number.leading_zeros() } - 1;
        return Ok(number.to_be_bytes()[spare as usize / 8..].to_vec());
    }
    let (tokens, scope) = scope.value(tokens, &["true", "false"])?;
    let (text, inner) = (tokens[0].text, within_braces(tokens));
    let found = match (tag, inner) {
        (Universal::Boolean, None) if matches!(text, "TRUE" | "true" | "FALSE" | "false") => {
            Some(vec![u8::from(text.eq_ignore_ascii_case("TRUE"))])
        }
        (Universal::Null, None) => Some(Vec::new()),
        (Universal::RealType, None) => real(text),
        (Universal::BitString, Some(names)) => {
            let set = comma_separated(names)
                .map(|name| scope.integer(name, named))
                .collect::<Result<Vec<_>, _>>()?;
            let len = set.iter().max().map_or(0, |last| last.saturating_add(1));
            (len <= MOST_BITS).then(|| bit_string((0..len).map(|bit| set.contains(&bit)).collect()))
        }
        (Universal::BitString, None) => bits(text).map(bit_string),
        (Universal::OctetString, None) if text.starts_with('\'') => {
            bits(text).map(|bits| bit_string(bits)[1..].to_vec())
        }
        (Universal::Oid, Some(inner)) => object_identifier(&arcs(inner, &scope, 0)?),
        (_, None) => text.strip_prefix('"').and_then(|text| text.strip_suffix('"')).map(|text| {
            let text = text.replace("\"\"", "\"");
            match tag {
                Universal::BmpString => text.encode_utf16().flat_map(u16::to_be_bytes).collect(),
                Universal::UniversalString => {
                    text.chars().flat_map(|each| u32::from(each).to_be_bytes()).collect()
                }
                _ => text.into_bytes(),
            }
        }),
        _ => None,
    };
    found.ok_or_else(|| unfit(tokens))
}

fn real(text: &str) -> Option<Vec<u8>> {
    match text {
        "PLUS-INFINITY" => Some(vec![0x40]),
        "MINUS-INFINITY" => Some(vec![0x41]),
        "NOT-A-NUMBER" => Some(vec![0x42]),
        _ => text.parse::<f64>().is_ok().then(|| [&[3], text.as_bytes()].concat()),
    }
}

/// `'0101'B` or `'5A'H`.
fn bits(text: &str) -> Option<Vec<bool>> {
    let (digits, radix) = text.strip_prefix('\'')?.split_once('\'')?;
    let width = if radix.eq_ignore_ascii_case("H") { 4 } else { 1 };
    let digits = digits
        .chars()
        .filter(|digit| !digit.is_whitespace())
        .map(|digit| digit.to_digit(1 << width));
    let digits = digits.collect::<Option<Vec<_>>>()?;
    Some(
        digits
            .into_iter()
            .flat_map(|digit| (0..width).rev().map(move |bit| digit >> bit & 1 == 1))
            .collect(),
    )
}

fn bit_string(bits: Vec<bool>) -> Vec<u8> {
    let byte = |bits: &[bool]| {
        bits.iter().zip((0..8).rev()).map(|(&bit, place)| u8::from(bit) << place).sum()
    };
    [(bits.len().wrapping_neg() % 8) as u8].into_iter().chain(bits.chunks(8).map(byte)).collect()
}

/// `iso member-body(2) 840`, or a reference and more arcs.
fn arcs<'a>(
    mut tokens: Tokens<'a>,
    scope: &Scope<'a>,
    depth: usize,
) -> Result<Vec<i128>, ConfigError> {
    const FIRST: [(&str, i128); 5] =
        [("itu-t", 0), ("ccitt", 0), ("iso", 1), ("joint-iso-itu-t", 2), ("joint-iso-ccitt", 2)];
    let mut found = Vec::new();
    while !tokens.is_empty() {
        let (arc, taken) = match tokens {
            [_, Token { text: "(", .. }, _, _, ..] => (&tokens[2..3], 4),
            _ => (&tokens[..1], 1),
        };
        match scope
            .value(arc, &FIRST.map(|(name, _)| name))
            .map(|(value, scope)| (within_braces(value), scope))?
        {
            (Some(inner), scope) if depth < 32 => found.extend(arcs(inner, &scope, depth + 1)?),
            _ => found.push(scope.integer(arc, &FIRST)?),
        }
        tokens = &tokens[taken..];
    }
    Ok(found)
}

fn object_identifier(arcs: &[i128]) -> Option<Vec<u8>> {
    let arcs = arcs.iter().map(|&arc| u64::try_from(arc).ok()).collect::<Option<Vec<_>>>()?;
    let [first @ ..3, second, rest @ ..] = &arcs[..] else { return None };
    let joined = [&[second.checked_add(first * 40)?], rest].concat();
    Some(asn1_rs::Oid::from_relative(&joined).ok()?.as_bytes().to_vec())
}
