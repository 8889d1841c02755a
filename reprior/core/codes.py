"""What the stable codes of warnings and errors mean, by topic. The manual's reference is generated from this file.

Every warning is here. Of the errors, only those are listed that a program may want to act on. The others refuse a
file or an option, and their message says what to change.
"""

WARNINGS = {
    "The estimate": {
        "other_shift": "More than the proportions changed. The message says whether the figures allow for that.",
        "period_kept": "The job did not join its series, since its period got labels of other rows while it waited.",
        "series_deleted": "The job did not join its series, which was deleted while it waited.",
        "not_estimated": "The method does not estimate the target's proportions.",
        "indistinguishable_classes": "The model cannot tell the named classes apart, so only their total is known.",
        "rare_classes": "The named classes have few source rows, so their weights are rough.",
        "class_never_predicted": "The model never predicts the named classes, so their weights are rough.",
        "weights_held_at_one": "The penalty of `rlls` outweighs the evidence, as it does with about 1,000 classes.",
        "estimates_disagree": "Under `assume: label_shift`, pseudo-labels moved the estimate of `als`.",
        "few_domains": "The source has too few usable domains for a backtest.",
        "domains_not_tried": "The backtest leaves out domains with under 10 labelled rows, and all but the 50 largest.",
        "weighted_domains": "A job with a `weight_column` runs no backtest.",
        "read_as_counts": "A table has one row of each kind, so its weights are taken to count separate cases.",
        "weights_unused": "A stream counts each row once, whatever its weight.",
        "ungrouped_target": "The source has groups and the target has none, so the intervals may be too narrow.",
        "unrecognised_classes": "Your classifier's scores are no higher on the named classes' rows than on others.",
        "scores_reversed": "The labels show the score columns to be in another order. A job refuses such a source.",
        "scores_reordered": "The score columns were named by numbers but sorted as text, and were put in order.",
        "class_without_rows": "A score column's class has no labelled row. A job refuses such a source.",
        "unknown_target_classes": "The target's labels hold a class that the source lacks. Those rows count as errors, "
        "unless all rows do.",
        "beyond_source_range": "The label is a number, and the target's predictions or labels lie beyond the source's "
        "range. No weight on the source's rows can stand for them.",
        "atypical_labeled_rows": "The rows of `target_labeled` do not look like the target, so the interval is wider.",
    },
    "Training": {
        "no_worker": "No worker is running, so the job waits.",
        "column_left_out": "A column has another scale or other values in the target, so the model ignores it.",
        "over_budget": "Even the least effort is too slow for `time_budget`. The job used the least effort.",
        "columns_folded": "The learner needs dense rows, so it saw a large sparse matrix summed into 256 columns. "
        "The learners `auto` and `linear` see every column.",
        "unreadable_text": "No allowed encoder, or not the chosen one, can read much of a text column.",
        "no_lightgbm": "LightGBM cannot load, so boosted trees are left out. On macOS, run `brew install libomp`.",
        "learner_replaced": "The method needs a network with a hidden layer, so it used `mlp`.",
        "poor_overlap": "Much of the target lies where the source has almost no rows, so weighting cannot work.",
        "few_effective_rows": "The weights rest on few source rows, so the model may be worse than an unweighted one.",
    },
    "Predictions and streams": {
        "sets_may_miss": "After drift, prediction sets are widened, but only labels can show that it is enough.",
        "new_segments": "Some rows are of segments that the model does not know. They get the overall prior.",
        "no_segment_column": "The rows lack the model's `by` column. They get the overall prior.",
        "segments_ignored": "A stream has one prior for all rows, so it ignores the model's segments.",
        "no_source_inputs": "`accous` sees little of the inputs, because the model was made without `keep_inputs`.",
        "unknown_parameters": "A request to `/v2` has parameters that have no effect.",
    },
    "Audits": {
        "skipped_rows": "Skipped rows stand for 2% of the target or more. They are taken to be like the others.",
        "new_classes": "The labels hold classes that the job does not know.",
        "labels_not_used": "The dataset holds labels, but the audit was started without `random_labels`.",
        "predictions_are_no_classes": "No label is among the values of `prediction_column`, so it is not scored.",
        "words_not_labels": "Labels such as `N/A` or `skip` in the dataset count as no label.",
        "raters_tie": "On some rows, no class has a majority of the raters.",
        "segments_without_labels": "A large segment has no label, so the intervals allow for any class in it.",
        "labels_replaced": "A sheet changed labels that an earlier copy of it gave. The items' `replaced` has them.",
        "no_spread": "All the labelled numbers are equal, so the mean has no interval yet.",
        "classes_not_learned": "The job cannot learn the audit's new classes, so the known ones share their rows.",
    },
    "Reading a file's rows and columns": {
        "title_skipped": "Text above the header was skipped. `header_row` overrides that.",
        "rows_skipped": "Rows that hold units, a second or repeated header, a total or a footnote were skipped. "
        "Blank lines are skipped with no warning, and are not counted.",
        "stray_values": "A column of numbers holds a few words, which count as missing. A target with many is refused.",
        "missing_markers": "Values such as -999 or 9999 lie far from a column's others, and count as missing.",
        "new_missing_values": "Values are missing in a column that the source always fills. Its mean stands in.",
        "out_of_range": "Most of a column's values are far from the source's. They are used as they are, so check "
        "the unit and the decimal mark.",
        "mixed_column": "A column mixes numbers with words, units or leading zeros, so it was not read as numbers.",
        "many_categories": "A column has over 128 categories, and only the 128 commonest are told apart.",
        "unseen_categories": "A column has categories that the source lacks. They count as none of its categories.",
        "values_respelled": "A column's values were read as the source spells them: `t` as `true`, or `>13` as 13.",
        "empty_rows": "Rows that are empty in every feature do not count in the estimate.",
        "date_column": "A column of dates is ignored, because it would tell the source from the target.",
        "serial_dates": "A column is read as numbers, but may hold a spreadsheet's serial dates.",
        "id_column": "A column of identifiers is no feature, because in a sorted file it would predict the label. "
        "One named `id` names the rows.",
        "index_column": "A saved row index is ignored, because in a sorted file it would predict the label.",
        "empty_column": "A column with no values is ignored.",
        "constant_column": "A column with only one value is ignored.",
        "own_id_column": "The column `id` has repeats or gaps, so it is not the output's `id` without `id_column`.",
        "duplicate_ids": "Some ids stand more than once. All their rows are kept.",
        "missing_groups": "Some rows have no group. Each counts as a group of its own.",
        "missing_domains": "Some rows have no domain. Together they count as one more.",
    },
    "Reading labels and a labeller's answers": {
        "missing_labels": "Some rows have no label, and are left out of training and evaluation.",
        "unlabelled_rows": "Labels such as `NA`, `\\N` or -1 count as no label, unless they are in `keep_labels`.",
        "unclear_labels": "The labels could be read in two ways. A job refuses such a source, and the message names "
        "the upload fields that settle it.",
        "label_copy": "A column is the label under another name. It is ignored, unless it is in `column_types`.",
        "labels_merged": "Spellings such as `3` and `3.0`, or `cat` and `Cat.`, are one class. See `keep_labels`.",
        "labels_respelled": "Labels were read as the source spells them: `Cat` as `cat`, or `-1` as no label.",
        "labels_read_as_numbers": "The labels are many different numbers, and are read as with `label_kind=number`.",
        "several_tags": "Labels such as `cat, dog` may hold several tags. Each is a class of its own.",
        "grades_without_rows": "`class_order` names grades that no row has. They keep their ranks.",
        "unclear_answers": "Some of a labeller's answers name no class. The labelled rows show what they mean, and "
        "answers with under five such rows count as one.",
        "unclear_confidence": "Some confidences are unlike those of the labelled rows, and count as missing.",
    },
    "Reading pictures and their metadata": {
        "nested_folders": "The folders are nested. Splits such as `train/` and `test/` are pooled, and otherwise the "
        "classes are the first level at which the paths differ.",
        "files_skipped": "Files that are not pictures were skipped. Hidden files and `__MACOSX` get no warning.",
        "several_pages": "Some pictures have several pages, of which only the first is used.",
        "labels_disagree": "A picture's folder and its row of `metadata` name different classes. The row counts.",
        "one_hot_labels": "Neither a label column nor folders give the labels, so one-hot columns do.",
        "pictures_without_row": "Some pictures have no row in `metadata`.",
        "rows_without_picture": "Some rows of `metadata` name no picture of the archive.",
        "repeated_paths": "Some rows of `metadata` repeat an earlier one. If they disagree, the file is refused.",
    },
}

ERRORS = {
    "Requests": {
        "unauthorized": "The key is missing or wrong.",
        "foreign_host": "The service has no keys, and the `Host` header does not name loopback.",
        "foreign_origin": "The service has no keys, and the request comes from another site's page.",
        "not_found": "There is no such route, or no such object in this workspace.",
        "invalid_request": "A field or a query parameter is unknown, missing or wrong.",
        "invalid_options": "The options of a job or a stream do not fit together.",
        "limit_exceeded": "A limit is passed. The message names the setting that raises it.",
        "queue_full": "The workspace has as many jobs waiting as `REPRIOR_MAX_QUEUED_JOBS` allows.",
        "idempotency_key_reused": "The `Idempotency-Key` was used before with another body.",
        "job_not_succeeded": "Only a job that has succeeded has what was asked for.",
        "job_finished": "The job has ended, so it cannot be cancelled.",
        "period_has_labels": "The job has other rows than its period, and would drop its labels. See `replace`.",
        "rules_changed": "The rules have changed since the `revision` that was sent. Read them again.",
        "bad_series": "The file is not a saved series, or a newer Reprior wrote it.",
        "uri_not_allowed": "The `uri` lies under none of the workspace's `REPRIOR_IMPORT_PREFIXES`.",
        "parts_differ": "The part files of a folder or an archive have different columns. The message names them.",
        "incompatible_model": "A stable name's new model has other classes or inputs. `force` moves it all the same.",
        "webhook_not_allowed": "The URL is not among `REPRIOR_WEBHOOK_URLS`.",
    },
    "Jobs": {
        "no_labels": "The source has no labels. Name their column in `label_column`.",
        "in_sample_scores": "The source's scores look like those of rows that the model was trained on. If it was not, "
        "send `trust_scores`.",
        "repeated_source_rows": "`target_labeled` holds rows of the source, which teach nothing about the target.",
        "missing_column": "A column that the source has, or that a field names, is not in the file.",
        "column_on_another_scale": "A column is on another scale in the target, and cannot be left out: the job has "
        "a `model` or a `classifier`, or it would lose most of its columns.",
        "column_mismatch": "Many of a column's cells are empty or unlike the source's, and it cannot be left out.",
        "not_for_numbers": "The method or the option does not apply to a label that is a number.",
        "out_of_memory": "The job ran out of memory.",
        "time_limit": "The job ran for longer than `REPRIOR_MAX_JOB_SECONDS`.",
        "process_died": "The job's process ended without an answer. The worker's log says why.",
        "worker_lost": "The job lost its worker in each of its `REPRIOR_MAX_ATTEMPTS` attempts.",
        "encoder_unavailable": "A pretrained encoder cannot be loaded from the hub or its folder.",
        "cancelled": "The job that the client was waiting for has been cancelled.",
        "internal_error": "Reprior itself is at fault. The log has the cause, under the job's or the request's id.",
    },
    "Models": {
        "bad_artifact": "The zip, its manifest, a graph or the tokenizer is damaged or missing.",
        "artifact_version": "The artifact has a format version that this Reprior cannot read.",
        "unsafe_artifact": "The graph has loops, subgraphs, functions, data in other files, or an operator outside "
        "a fixed list.",
        "unsafe_classifier": "An uploaded graph is a pickle, or has external data, functions, `Loop` or a custom "
        "operator other than onnxruntime's `Tokenizer`.",
        "model_failed": "The graph does not fit its manifest, or cannot run.",
        "model_timeout": "An imported model or an uploaded graph took longer than `REPRIOR_MAX_PREDICT_SECONDS`.",
        "no_reference": "The model was made with `reference: false`, so no job or stream can start from it.",
        "cannot_export": "Your classifier cannot be saved as ONNX. An export is kept only if, on up to 250 rows of "
        "each dataset, 98% of the rows' probabilities are within 0.01 of the classifier's own. Known causes are a "
        "step of your own code, and XGBoost on sparse rows, whose zeros it takes for missing values. The model "
        "still predicts in the process that made it.",
    },
    "The installation": {
        "not_installed": "The light install lacks a package that this needs. The message says what to install.",
        "unreachable": "The client gets no answer from the service.",
        "database_unavailable": "The database does not answer.",
        "database_version": "A newer Reprior wrote the database. Upgrade, or restore a backup.",
        "storage_unavailable": "The file storage does not answer.",
        "disk_full": "The disk is full. No half-written dataset or artifact is kept.",
        "folder_moved": "The data folder was moved or removed. Restart the service with its new place.",
        "read_only": "The service may not write to its data folder or its storage.",
        "file_damaged": "A stored file does not match its checksum. `reprior verify` checks the others.",
        "file_missing": "A stored file or its bucket is missing.",
    },
}
