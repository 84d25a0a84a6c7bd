import { generateKeyPairSync, sign } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';

/** An OpenID provider on loopback that logs everyone in with these claims. Its paths begin with `root`. */
export async function startProvider(root, claims) {
  const { publicKey, privateKey } = generateKeyPairSync('rsa', { modulusLength: 2048 });
  const encode = (value) => Buffer.from(JSON.stringify(value)).toString('base64url');
  let asked;
  function idToken() {
    const iat = Math.floor(Date.now() / 1000);
    const payload = {
      ...claims,
      iss: issuer,
      aud: asked.get('client_id'),
      nonce: asked.get('nonce'),
      iat,
      exp: iat + 600,
    };
    const signed = `${encode({ alg: 'RS256', kid: 'only' })}.${encode(payload)}`;
    return `${signed}.${sign('sha256', Buffer.from(signed), privateKey).toString('base64url')}`;
  }
  const replies = {
    'openid-configuration': () => ({
      issuer,
      authorization_endpoint: `${issuer}/authorize`,
      token_endpoint: `${issuer}/token`,
      jwks_uri: `${issuer}/keys`,
    }),
    keys: () => ({ keys: [{ ...publicKey.export({ format: 'jwk' }), kid: 'only', alg: 'RS256', use: 'sig' }] }),
    token: () => ({ id_token: idToken(), access_token: 'unused', token_type: 'Bearer' }),
  };
  const server = createServer((request, response) => {
    const { pathname, searchParams } = new URL(request.url, issuer);
    const name = pathname.split('/').at(-1);
    if (name !== 'authorize')
      return response.setHeader('Content-Type', 'application/json').end(JSON.stringify(replies[name]?.()));
    asked = searchParams;
    response
      .writeHead(302, {
        Location: `${asked.get('redirect_uri')}?${new URLSearchParams({ code: 'code', state: asked.get('state') })}`,
      })
      .end();
  });
  await once(server.listen(0, '127.0.0.1').unref(), 'listening');
  const issuer = `http://127.0.0.1:${server.address().port}${root}provider`;
  return issuer;
}
