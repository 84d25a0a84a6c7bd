import { CircleHelp, Download, MessageCircle } from 'lucide-react';
import { useSettings } from '../api/permissions';
import { ConfiguredLink, Menu } from '../components/Navigation';
import { linkTarget } from '../domain/links';

/** The chat and the downloads that the settings name, if any. */
export function HelpMenu() {
  const { chatUrl = '', chatText, binaryUrls = {} } = useSettings().help ?? {};
  const links = [
    { Icon: MessageCircle, text: chatText || 'Ask for help', url: chatUrl },
    ...Object.entries(binaryUrls).map(([platform, url]) => ({ Icon: Download, text: `CLI for ${platform}`, url })),
  ].filter(({ url }) => linkTarget(url));
  if (links.length === 0) return null;
  return (
    <div className="help">
      <Menu tone="quiet" label="Help" icon={CircleHelp}>
        {links.map(({ Icon, text, url }, index) => (
          <ConfiguredLink key={index} className="button" url={url}>
            <Icon />
            <bdi className="clip">{text}</bdi>
          </ConfiguredLink>
        ))}
      </Menu>
    </div>
  );
}
