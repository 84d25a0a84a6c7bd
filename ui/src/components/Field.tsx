import { Search } from 'lucide-react';
import { useId, type ReactNode } from 'react';

interface Common<T> {
  label: string;
  hint?: ReactNode;
  value: T;
  onChange: (value: T) => void;
  disabled?: boolean;
}

interface Control {
  id: string;
  'aria-describedby'?: string;
}

function Field({
  label,
  hint,
  children,
}: {
  label: string;
  hint?: ReactNode;
  children: (control: Control) => ReactNode;
}) {
  const id = useId();
  return (
    <div className="field">
      <label htmlFor={id}>{label}</label>
      {children({ id, 'aria-describedby': hint ? `${id}-hint` : undefined })}
      {hint && <small id={`${id}-hint`}>{hint}</small>}
    </div>
  );
}

export interface TextProps extends Common<string> {
  type?: 'text' | 'password' | 'number';
  placeholder?: string;
  required?: boolean;
  autoComplete?: string;
  suggestions?: string[];
  /** Makes it a text area. */
  rows?: number;
  takesFocus?: boolean;
}

export const VERBATIM = { spellCheck: false, autoCapitalize: 'off', autoCorrect: 'off' };

export function TextField({ label, hint, onChange, suggestions, rows, type, takesFocus, ...rest }: TextProps) {
  const listId = useId();
  const shared = { autoComplete: 'off', ...VERBATIM, ...rest, autoFocus: takesFocus, 'data-autofocus': takesFocus };
  return (
    <Field label={label} hint={hint}>
      {(control) =>
        rows ? (
          <textarea {...control} {...shared} rows={rows} onChange={(event) => onChange(event.target.value)} />
        ) : (
          <>
            <input
              {...control}
              {...shared}
              type={type}
              list={suggestions && listId}
              onChange={(event) => onChange(event.target.value)}
            />
            {suggestions && (
              <datalist id={listId}>
                {[...new Set(suggestions)].map((value) => (
                  <option key={value} value={value} />
                ))}
              </datalist>
            )}
          </>
        )
      }
    </Field>
  );
}

export type Options = readonly (readonly [value: string, label: string])[];

/** A value that is none of the options is shown as it is, rather than as the first of them. */
export function SelectField({
  label,
  hint,
  value,
  onChange,
  options,
  disabled,
}: Common<string> & { options: Options }) {
  const all = options.some(([known]) => known === value) ? options : [...options, [value, value]];
  return (
    <Field label={label} hint={hint}>
      {(control) => (
        <select {...control} value={value} disabled={disabled} onChange={(event) => onChange(event.target.value)}>
          {all.map(([option, text]) => (
            <option key={option} value={option}>
              {text}
            </option>
          ))}
        </select>
      )}
    </Field>
  );
}

/** A checkbox or, with the name of its `group`, a radio button. */
export function CheckField({ label, hint, value, onChange, disabled, group }: Common<boolean> & { group?: string }) {
  const id = useId();
  return (
    <div className="check">
      <input
        id={id}
        type={group ? 'radio' : 'checkbox'}
        name={group}
        checked={value}
        disabled={disabled}
        aria-describedby={hint ? `${id}-hint` : undefined}
        onChange={(event) => onChange(event.target.checked)}
      />
      <label htmlFor={id}>{label}</label>
      {hint && <small id={`${id}-hint`}>{hint}</small>}
    </div>
  );
}

export function RadioField<T extends string>({
  label,
  value,
  onChange,
  options,
}: Common<T> & { options: readonly (readonly [value: T, label: string, hint: string])[] }) {
  const group = useId();
  return (
    <fieldset className="stack tight">
      <legend>{label}</legend>
      {options.map(([option, text, hint]) => (
        <CheckField
          key={option}
          group={group}
          label={text}
          hint={hint}
          value={option === value}
          onChange={() => onChange(option)}
        />
      ))}
    </fieldset>
  );
}

export function SearchField({ label, value, onChange, id }: Common<string> & { id?: string }) {
  return (
    <div className="search">
      <Search />
      <input
        id={id}
        type="search"
        aria-label={label}
        placeholder={label}
        value={value}
        {...VERBATIM}
        onChange={(event) => onChange(event.target.value)}
      />
    </div>
  );
}
