//! Where a span stands in a trace, and that as the `traceparent` header of W3C Trace Context.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Position {
    pub trace: u128,
    pub span: u64,
    pub is_sampled: bool,
}

impl Position {
    pub fn parse(header: &str) -> Option<Self> {
        let mut parts = header.strip_prefix("00-")?.split('-');
        let mut next = |digits: usize| {
            let is_hex = |part: &&str| part.len() == digits && part.bytes().all(|byte| byte.is_ascii_hexdigit());
            u128::from_str_radix(parts.next().filter(is_hex)?, 16).ok()
        };
        let (trace, span, flags) = (next(32)?, u64::try_from(next(16)?).ok()?, next(2)?);
        (trace != 0 && span != 0 && parts.next().is_none()).then_some(Self { trace, span, is_sampled: flags & 1 == 1 })
    }

    pub fn header(self) -> String {
        format!("00-{:032x}-{:016x}-{:02x}", self.trace, self.span, u8::from(self.is_sampled))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_header_is_read_back_and_a_damaged_one_is_passed_over() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..500 {
            let position = Position {
                trace: random.u128(1..) >> random.u8(..64),
                span: random.u64(1..),
                is_sampled: random.bool(),
            };
            let mut header = position.header();
            assert_eq!(Position::parse(&header), Some(position));
            header.insert(random.usize(..=header.len()), random.choice(['0', '-', '+', 'é']).unwrap());
            assert_eq!(Position::parse(&header), None, "{header}");
        }
        assert_eq!(Position::parse(&Position { trace: 0, span: 1, is_sampled: true }.header()), None);
    }
}
