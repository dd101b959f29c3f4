//! A grammar's text as words and marks, without its comments.

use winnow::combinator::{alt, dispatch, opt, peek, repeat};
use winnow::error::EmptyError;
use winnow::token::{any, one_of, take_till, take_while};
use winnow::{Parser, Result};

#[derive(Debug, Clone, Copy)]
pub(crate) struct Token<'a> {
    pub text: &'a str,
    /// From 1.
    pub line: u32,
}

impl Token<'_> {
    pub fn is_word(&self) -> bool {
        self.text.starts_with(|first: char| first.is_ascii_alphabetic())
    }

    /// As the names of types, classes and modules are.
    pub fn is_capitalised(&self) -> bool {
        self.text.starts_with(|first: char| first.is_ascii_uppercase())
    }
}

impl PartialEq<&str> for Token<'_> {
    fn eq(&self, text: &&str) -> bool {
        self.text == *text
    }
}

/// A character that ASN.1 has no use for is a token too, for the parser to stumble over.
pub(crate) fn tokens(mut text: &str) -> Vec<Token<'_>> {
    let (mut tokens, mut line) = (Vec::new(), 1);
    while let Ok((is_token, piece)) = piece.with_taken().parse_next(&mut text) {
        if is_token {
            tokens.push(Token { text: piece, line });
        }
        // No piece ends between a CR and its LF.
        let bytes = piece.as_bytes();
        let ends_line = |&(at, &byte): &(usize, &u8)| {
            byte == b'\n' || (byte == b'\r' && bytes.get(at + 1) != Some(&b'\n'))
        };
        line += bytes.iter().enumerate().filter(ends_line).count() as u32;
    }
    tokens
}

fn is_space(character: char) -> bool {
    // Old editors end a file with Ctrl-Z, and joined files have byte-order marks within. Outside
    // comments, a byte that is not UTF-8 is a no-break space from a word processor.
    character.is_whitespace()
        || matches!(character, '\x1a' | '\u{feff}' | char::REPLACEMENT_CHARACTER)
}

/// True for a token, false for white space or a comment.
fn piece(input: &mut &str) -> Result<bool, EmptyError> {
    dispatch! {peek(any);
        'a'..='z' | 'A'..='Z' | '&' => word.value(true),
        '0'..='9' => number.value(true),
        '-' => alt((line_comment.value(false), ('-', opt(number)).value(true))),
        '/' => alt((block_comment.value(false), any.value(true))),
        '"' => alt((repeat(1.., ('"', take_till(0.., '"'), '"')), any.void())).value(true),
        '\'' => ('\'', opt((take_while(0.., |c: char| c.is_ascii_hexdigit() || is_space(c)), '\'', one_of(['B', 'H', 'b', 'h'])))).value(true),
        ':' | '.' => alt(("::=", "...", "..", ":", ".")).value(true),
        _ => alt((take_while(1.., is_space).value(false), any.value(true))),
    }
    .parse_next(input)
}

fn word(input: &mut &str) -> Result<(), EmptyError> {
    let letters =
        |least: usize| take_while(least.., |c: char| c.is_ascii_alphanumeric() || c == '_');
    (any, letters(0), repeat(0.., ('-', letters(1))).map(|()| ())).void().parse_next(input)
}

fn number(input: &mut &str) -> Result<(), EmptyError> {
    let digits = || take_while(1.., '0'..='9');
    (digits(), opt(('.', digits())), opt((one_of(['e', 'E']), opt('-'), digits())))
        .void()
        .parse_next(input)
}

/// It ends with its line or at the next `--`. A row of dashes counts as one mark, whatever its
/// length, and closes nothing.
fn line_comment(input: &mut &str) -> Result<(), EmptyError> {
    take_while(2.., '-').parse_next(input)?;
    loop {
        take_till(0.., ['-', '\r', '\n']).parse_next(input)?;
        if matches!(take_while(0.., '-').parse_next(input)?.len(), 0 | 2 | 3) {
            return Ok(());
        }
    }
}

/// These nest. One that is left open is no comment.
fn block_comment(input: &mut &str) -> Result<(), EmptyError> {
    "/*".parse_next(input)?;
    let mut depth = 1;
    while depth > 0 {
        depth += alt(("/*".value(1), "*/".value(-1), any.value(0))).parse_next(input)?;
    }
    Ok(())
}
