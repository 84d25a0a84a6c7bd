import { useFirst } from '../../components/Data';

export function Lines({ lines = [] }: { lines?: string[] }) {
  const [shown, more] = useFirst(lines, 50);
  return (
    <>
      <ul className="bullets">
        {shown.map((line, index) => (
          <li key={index} className="text">
            {line}
          </li>
        ))}
      </ul>
      {more}
    </>
  );
}
