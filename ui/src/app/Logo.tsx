import { serverUrl } from '../api/client';

export const Logo = ({ size }: { size: number }) => (
  <img src={serverUrl('favicon.svg')} alt="" width={size} height={size} />
);
