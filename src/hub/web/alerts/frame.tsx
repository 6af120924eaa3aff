import { FileLock2, Lock } from 'lucide-react';
import type { ReactNode } from 'react';
import type { WrittenScope } from '../../manage/schemas.js';
import { useAction } from '../lib/api.js';
import { pages } from '../lib/urls.js';
import { ActionError, Chip, Dialog, Empty, Link, Page, Tabs, Tag } from '../ui/index.js';
import { describeScope, onlyResourceOf } from './scope.js';

const TABS = {
  Incidents: '/alerts',
  Mutes: '/alerts/mutes',
  Rules: '/alerts/rules',
  Channels: '/alerts/channels',
  Owners: '/alerts/owners',
  Pipelines: '/alerts/pipelines',
  Thresholds: '/alerts/thresholds',
};

interface FrameProps {
  tab: keyof typeof TABS;
  actions?: ReactNode;
  children: ReactNode;
}

export function Frame({ tab, actions, children }: FrameProps) {
  const tabs = Object.entries(TABS).map(([label, to]) => ({ label, to, current: label === tab }));
  return (
    <div className="alerts">
      <Page title="Alerts" actions={actions}>
        <Tabs label="Alerts" tabs={tabs} />
        {children}
      </Page>
    </div>
  );
}

export function ManagedBy({ set }: { set: string | null }) {
  if (set === null) return <Tag>The Hub</Tag>;
  return (
    <Chip tone="neutral" icon={FileLock2} title={`Change it in the file of set "${set}", and apply that.`}>
      File: {set}
    </Chip>
  );
}

export function NeedsManageRole() {
  return (
    <Empty title="This needs the manage role" icon={Lock}>
      <p>You may read this workspace, but not change it.</p>
    </Empty>
  );
}

export function ScopeLink({ scope }: { scope: WrittenScope }) {
  const resource = onlyResourceOf(scope);
  const words = describeScope(scope);
  return (
    <span className="clamp" title={words}>
      {resource ? <Link to={pages.resource(resource)}>{resource}</Link> : words}
    </span>
  );
}

interface ConfirmDeleteProps {
  kind: 'rule' | 'channel' | 'owner' | 'pipeline';
  id: string;
  revision: string;
  /** The route that lists this kind, if it is not the one that deletes it. */
  list?: string;
  onClose: () => void;
  /** What follows from it. */
  children: ReactNode;
}

export function ConfirmDelete({
  kind,
  id,
  revision,
  list = `/${kind}s`,
  onClose,
  children,
}: ConfirmDeleteProps) {
  const remove = useAction(async (send) => {
    try {
      await send('DELETE', `/${kind}s`, { query: { id, revision } });
    } catch (error) {
      // It may be gone all the same: the reply was lost, or someone else was first.
      const listed = await send<Record<string, Record<string, { id: string }>[]>>('GET', list);
      if (listed[`${kind}s`]?.some((row) => row[kind]?.id === id) !== false) throw error;
    }
  });
  const submit = () => remove.mutate(undefined, { onSuccess: onClose });
  return (
    <Dialog
      title={`Delete ${id}?`}
      onClose={onClose}
      onSubmit={submit}
      verb={`Delete ${kind}`}
      busy={remove.isPending}
      danger
    >
      <p>{children}</p>
      <ActionError error={remove.error} />
    </Dialog>
  );
}
