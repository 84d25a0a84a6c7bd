import { CHOICES, optionValue, SWITCHES, withOption, withSwitch } from '../domain/syncOptions';
import { CheckField, SelectField } from './Field';

export function SyncOptions({ options, onChange }: { options: string[]; onChange: (options: string[]) => void }) {
  return (
    <>
      <div className="columns">
        {SWITCHES.map(({ option, label, hint }) => (
          <CheckField
            key={option}
            label={label}
            hint={hint}
            value={options.includes(option)}
            onChange={(isOn) => onChange(withSwitch(options, option, isOn))}
          />
        ))}
      </div>
      <div className="columns">
        {CHOICES.map(({ name, label, values }) => (
          <SelectField
            key={name}
            label={label}
            options={values}
            value={optionValue(options, name)}
            onChange={(value) => onChange(withOption(options, name, value))}
          />
        ))}
      </div>
    </>
  );
}
