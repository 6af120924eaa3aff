import { Plus, Workflow } from 'lucide-react';
import type { DefinitionsReply } from '../../../manage/schemas.js';
import { useApi } from '../../lib/api.js';
import { capitalize } from '../../lib/format.js';
import { pages } from '../../lib/urls.js';
import { useViewer } from '../../lib/viewer.js';
import { Button, Card, Empty, Link, Loaded, LongText, Table, type Column } from '../../ui/index.js';
import { ConfirmDelete, Frame, ManagedBy } from '../frame.js';
import { describeScope } from '../scope.js';
import { describeSchedule } from '../settings/schedule.js';
import { useEditing } from '../use-editing.js';
import { PipelineDialog, type EditedPipeline } from './dialog.js';

type Row = DefinitionsReply['pipelines'][number];

export function DefinitionsPage() {
  const { canManage } = useViewer();
  const query = useApi<DefinitionsReply>('/pipelines/definitions', {}, { live: false });
  const { editing, setEditing, deleting, setDeleting, reload, actions } = useEditing(
    ({ pipeline }: EditedPipeline) => pipeline.id,
    async () => (await query.refetch()).data?.pipelines,
  );
  const add = canManage && (
    <Button
      variant="primary"
      icon={Plus}
      onClick={() => setEditing({ pipeline: { id: '' }, revision: null })}
    >
      New pipeline
    </Button>
  );
  return (
    <Frame tab="Pipelines" actions={add}>
      <Card flush>
        <Loaded query={query}>
          {({ pipelines }) =>
            pipelines.length === 0 ? (
              <Empty title="No pipelines yet" icon={Workflow}>
                <p>Give several resources one deadline, and their faults one page.</p>
              </Empty>
            ) : (
              <Table
                label="Pipelines"
                columns={[...COLUMNS, actions]}
                rows={pipelines}
                rowKey={({ pipeline }) => pipeline.id}
              />
            )
          }
        </Loaded>
      </Card>
      {editing && (
        <PipelineDialog
          key={editing.revision}
          {...editing}
          onClose={() => setEditing(undefined)}
          reload={() => void reload()}
        />
      )}
      {deleting && (
        <ConfirmDelete
          kind="pipeline"
          list="/pipelines/definitions"
          id={deleting.pipeline.id}
          revision={deleting.revision}
          onClose={() => setDeleting(undefined)}
        >
          Its incidents will be resolved. Its members stay as they are.
        </ConfirmDelete>
      )}
    </Frame>
  );
}

function describeMembers({ resources, upstream_of = [], scope, except }: Row['pipeline']): string {
  const chosen = scope
    ? describeScope(scope)
    : (resources?.join(', ') ?? `All upstream of ${upstream_of.join(', ')}`);
  return except ? `${chosen}, but not ${except.join(', ')}` : chosen;
}

const COLUMNS: Column<Row>[] = [
  {
    header: 'Pipeline',
    width: '18%',
    cell: ({ pipeline: { id } }) => (
      <Link className="name truncate" to={pages.pipeline(id)}>
        {id}
      </Link>
    ),
  },
  {
    header: 'Members',
    wide: true,
    cell: ({ pipeline, warnings }) => (
      <>
        <LongText text={describeMembers(pipeline)} />
        {warnings.length > 0 && (
          <p className="small toned" data-tone="warn">
            <LongText text={warnings.map(({ message }) => `${message}.`).join(' ')} />
          </p>
        )}
      </>
    ),
  },
  {
    header: 'Deadline',
    wide: true,
    width: '24%',
    cell: ({ pipeline: { schedule, sla } }) =>
      capitalize(
        [schedule && describeSchedule(schedule), sla && `within ${sla}`].filter(Boolean).join(', ') || 'none',
      ),
  },
  { header: 'Managed by', width: 150, cell: ({ set }) => <ManagedBy set={set} /> },
];
