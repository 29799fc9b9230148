//! The tokenizer. Tokens are words, `:` and `*`. Line breaks are whitespace, and `#` starts a
//! comment.

/// Whether `token` starts a statement.
pub(super) fn is_keyword(token: &[u8]) -> bool {
    matches!(
        token,
        b"discount"
            | b"values"
            | b"states"
            | b"actions"
            | b"observations"
            | b"start"
            | b"T"
            | b"O"
            | b"OO"
            | b"R"
    )
}

const IS_DELIMITER: [bool; 256] = {
    let (mut table, mut byte) = ([false; 256], 0_u8);
    while byte < 128 {
        table[byte as usize] = byte.is_ascii_whitespace() || matches!(byte, b':' | b'*' | b'#');
        byte += 1;
    }
    table
};

/// A cursor with one token of lookahead. The end of the file is an empty token.
#[derive(Clone)]
pub(super) struct Tokens<'a> {
    rest: &'a [u8],
    lookahead: &'a [u8],
    /// The line of the lookahead token.
    pub(super) line: usize,
    /// The line of the last consumed token.
    pub(super) last_line: usize,
}

impl<'a> Tokens<'a> {
    pub(super) fn new(text: &'a [u8], line: usize) -> Self {
        let mut tokens = Self { rest: text, lookahead: &[], line, last_line: line };
        tokens.next();
        tokens
    }

    #[inline]
    pub(super) fn peek(&self) -> &'a [u8] {
        self.lookahead
    }

    #[inline]
    pub(super) fn next(&mut self) -> &'a [u8] {
        self.last_line = self.line;
        let len = loop {
            let skipped = match self.rest {
                [b' ', ..] => 1,
                [b':' | b'*', ..] => break 1,
                [byte, ..] if !IS_DELIMITER[usize::from(*byte)] => {
                    break self.count_until(|byte| IS_DELIMITER[usize::from(byte)]);
                }
                [] => break 0,
                [b'#', ..] => self.count_until(|byte| matches!(byte, b'\n' | b'\r')),
                [b'\r', b'\n', ..] | [b'\t' | b'\x0c', ..] => 1,
                _ => {
                    self.line += 1;
                    1
                }
            };
            self.rest = &self.rest[skipped..];
        };
        let (token, rest) = self.rest.split_at(len);
        self.rest = rest;
        std::mem::replace(&mut self.lookahead, token)
    }

    /// Consumes the lookahead token if it equals `token`.
    #[inline]
    pub(super) fn eat(&mut self, token: &[u8]) -> bool {
        let found = self.lookahead == token;
        if found {
            self.next();
        }
        found
    }

    /// Whether the lookahead token is the last one.
    pub(super) fn is_at_last_token(&self) -> bool {
        self.rest.is_empty()
    }

    /// Whether the lookahead is the end of the file or the start of a statement, possibly a
    /// misspelt one.
    pub(super) fn is_at_statement(&self) -> bool {
        let mut cursor = self.clone();
        match (cursor.next(), cursor.peek()) {
            ([], _) | (b"start", b"include" | b"exclude") => true,
            // A chunk ends with the first letter of the next statement.
            (b"T" | b"O" | b"R", []) => true,
            (_, second) => second == b":",
        }
    }

    #[inline]
    fn count_until(&self, is_end: impl Fn(u8) -> bool) -> usize {
        self.rest.iter().position(|&byte| is_end(byte)).unwrap_or(self.rest.len())
    }
}
