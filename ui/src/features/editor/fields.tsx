import { Plus, X } from 'lucide-react';
import { createContext, use, useState, type ReactNode } from 'react';
import { Button } from '../../components/Button';
import { CheckField, TextField, type TextProps } from '../../components/Field';
import { exactInteger, toJson } from '../../domain/json';
import { isRecord, listAt, textAt, valueAt, type Path } from '../../domain/objects';
import { toYaml } from '../../domain/yaml';
import { read, type Edit, type Fields } from './document';

/** The object that the YAML holds, the one it began as, and the way to change it. The fields below are views of it, by path. */
export const FormContext = createContext<{ value: Fields; original: Fields; edit: (...edits: Edit[]) => void }>({
  value: {},
  original: {},
  edit: () => undefined,
});

export const useForm = () => use(FormContext);

/** State that the YAML cannot hold, such as a half-typed key. It yields when the field is changed in the YAML. */
function useDraft<D>(path: Path, toDraft: (stored: unknown) => D) {
  const { value, edit } = useForm();
  const stored = valueAt(value, path);
  const [held, setHeld] = useState<{ draft: D; of?: string }>();
  const setDraft = (draft: D, next: unknown) => {
    setHeld({ draft, of: toJson(next) });
    edit([path, next]);
  };
  return [held && held.of === toJson(stored) ? held.draft : toDraft(stored), setDraft, stored] as const;
}

type Bound = Omit<TextProps, 'value' | 'onChange'> & { path: Path };

/** An emptied field leaves the YAML, unless it is required or `stays`. */
export function Text({ path, stays, ...props }: Bound & { stays?: boolean }) {
  const { value, edit } = useForm();
  return (
    <TextField
      {...props}
      value={textAt(value, path)}
      onChange={(text) => edit([path, text || (props.required || stays ? '' : undefined)])}
    />
  );
}

export function Whole({ path, ...props }: Bound) {
  const [text, setText] = useDraft(path, (stored) => String(stored ?? ''));
  return (
    <TextField
      {...props}
      type="number"
      value={text}
      onChange={(text) =>
        setText(text, /^-?\d+$/.test(text) ? exactInteger(BigInt(text)) : text ? Number(text) : undefined)
      }
    />
  );
}

export function Check({ path, ...props }: { path: Path; label: string; hint?: string; disabled?: boolean }) {
  const { value, edit } = useForm();
  return (
    <CheckField {...props} value={valueAt(value, path) === true} onChange={(isOn) => edit([path, isOn || undefined])} />
  );
}

/** A list of texts, one to a line. */
export function Lines({ path, hint = 'One to a line.', ...props }: Bound) {
  const [text, setText] = useDraft(path, (stored) => listAt(stored, []).join('\n'));
  const onChange = (text: string) => {
    const lines = text
      .split('\n')
      .map((line) => line.trim())
      .filter(Boolean);
    setText(text, lines.length > 0 ? lines : undefined);
  };
  return (
    <TextField
      {...props}
      hint={hint}
      rows={Math.min(8, Math.max(2, text.split('\n').length))}
      value={text}
      onChange={onChange}
    />
  );
}

/** A free-form map, typed as YAML. While that cannot be read, the form cannot be sent. */
export function NestedYaml({ path, ...props }: Bound) {
  const [text, setText, stored] = useDraft(path, toYaml);
  const { problem = '' } = read(text);
  const onChange = (text: string) => {
    const { value = stored } = read(text);
    setText(text, Object.keys(value ?? {}).length > 0 ? value : undefined);
  };
  return (
    <div ref={(frame) => frame?.querySelector('textarea')?.setCustomValidity(problem)}>
      <TextField
        {...props}
        hint={problem ? <span className="bad">{problem}</span> : props.hint}
        rows={6}
        value={text}
        onChange={onChange}
      />
    </div>
  );
}

interface ListProps {
  label: string;
  /** What one entry is called. */
  noun: string;
}

function Entries({
  label,
  noun,
  onAdd,
  onRemove,
  rows,
}: ListProps & { onAdd: () => void; onRemove: (index: number) => void; rows: ReactNode[] }) {
  return (
    <fieldset className="entries">
      <legend>{label}</legend>
      {rows.map((row, index) => (
        <div key={index} className="entry" role="group" aria-label={`${noun} ${index + 1}`}>
          <div className="entry-fields">{row}</div>
          <Button tone="quiet" icon={X} label={`Remove ${noun} ${index + 1}`} onClick={() => onRemove(index)} />
        </div>
      ))}
      <Button tone="quiet" icon={Plus} onClick={onAdd}>
        Add {noun}
      </Button>
    </fieldset>
  );
}

/** A list of objects. `children` draws the fields of one, given the path of each. */
export function Rows({
  path,
  blank,
  children,
  ...names
}: ListProps & { path: Path; blank: object; children: (at: (...field: string[]) => Path) => ReactNode }) {
  const { value, edit } = useForm();
  const rows = listAt(value, path).map((_, index) => children((...field) => [...path, index, ...field]));
  return (
    <Entries
      {...names}
      rows={rows}
      onAdd={() => edit([[...path, rows.length], blank])}
      onRemove={(index) => edit([[...path, index], undefined])}
    />
  );
}

/** A map of texts. */
export function Pairs({ path, ...names }: ListProps & { path: Path }) {
  const [pairs, setPairs] = useDraft(path, (stored) =>
    Object.entries(isRecord(stored) ? stored : {}).map(([key, value]): [string, string] => [key, String(value)]),
  );
  const change = (next: [string, string][]) => {
    const named = next.filter(([key]) => key);
    setPairs(next, named.length > 0 ? Object.fromEntries(named) : undefined);
  };
  const rows = pairs.map(([key, value], index) => (
    <>
      <TextField label="Key" value={key} onChange={(key) => change(pairs.with(index, [key, value]))} />
      <TextField label="Value" value={value} onChange={(value) => change(pairs.with(index, [key, value]))} />
    </>
  ));
  return (
    <Entries
      {...names}
      rows={rows}
      onAdd={() => change([...pairs, ['', '']])}
      onRemove={(index) => change(pairs.toSpliced(index, 1))}
    />
  );
}

/** A part of the form that is folded until it is wanted, or one of its `paths` is set. */
export function Section({ title, paths, children }: { title: string; paths: Path[]; children: ReactNode }) {
  const { value } = useForm();
  const isSet = paths.some((path) => valueAt(value, path) !== undefined);
  const [wasSet, setWasSet] = useState(isSet);
  if (isSet && !wasSet) setWasSet(true);
  return (
    <details className="section" open={wasSet}>
      <summary>{title}</summary>
      <div className="stack">{children}</div>
    </details>
  );
}
