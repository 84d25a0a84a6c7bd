//! Taking over from Argo CD.
