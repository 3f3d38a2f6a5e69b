-- Due jobs of a higher priority are claimed first. A job that is waiting may have a deduplication key, which a claim clears.
-- MySQL has no ADD COLUMN IF NOT EXISTS, so the statement is chosen at run time, which makes it safe to run twice.
SET @alteration = IF(
    EXISTS (
        SELECT 1 FROM information_schema.columns
        WHERE table_schema = DATABASE() AND table_name = 'outbox' AND column_name = 'priority'
    ),
    'DO 0',
    'ALTER TABLE outbox
        ADD COLUMN priority TINYINT NOT NULL DEFAULT 0,
        ADD COLUMN deduplication_key VARCHAR(100),
        DROP KEY by_due,
        ADD KEY by_due (queue, priority DESC, due_at),
        ADD UNIQUE KEY by_deduplication_key (deduplication_key)'
);
PREPARE alteration FROM @alteration;
EXECUTE alteration;
DEALLOCATE PREPARE alteration;
