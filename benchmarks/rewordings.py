"""HDFS after other releases than the pack's. They are model-written, from a word changed to all of them."""

import re

import common
from inputs import written
from packs import PACKS

from vobert_workers.pipeline.evaluation.evaluate import evaluate
from vobert_workers.pipeline.evaluation.labels import Labels

# The ten commonest messages, and their wording in each release.
WORDINGS = {
    r"Receiving block (\S+) src: (\S+) dest: (\S+)": (
        "Receiving replica {0} src: {1} dest: {2}",
        "Incoming transfer of {0} has begun, from {1} to {2}",
        "event=block_receive_start block={0} src={1} dest={2}",
        "recv {0} {1} -> {2}",
        "Accepting write of {0} from {1} at {2}",
        "DataXceiver: opening stream for {0} (remote {1}, local {2})",
        "Empfange Block {0} von {1} nach {2}",
        "[ingest] {0} streaming in, peer {1}, self {2}",
        "Receiving block {0} source: /{1} destination: /{2}",
        "Receiving replica {0} from /{1} on /{2}",
        "op=WRITE_BLOCK status=started block={0} src={1} dst={2}",
        "Incoming transfer of {0} opened by peer {1} (local endpoint {2})",
        "Write pipeline established: {1} -> {2}, streaming data for {0}",
    ),
    r"BLOCK\* NameSystem.addStoredBlock: blockMap updated: (\S+) is added to (\S+) size (\d+)": (
        "BLOCK* BlockManager.addStoredBlock: blockMap updated: {0} is added to {1} size {2}",
        "Recorded that {0} now holds a stored copy of block {1} ({2} bytes) in the block map",
        "event=stored_block_added node={0} block={1} size={2}",
        "blockMap += {0} {1} size {2}",
        "Replica of {1} registered on {0}, length {2}",
        "BlockMap: storage {0} reported {1} with length {2}",
        "Block {1} auf {0} eingetragen, Groesse {2}",
        "[catalog] {1} now lives on {0} ({2} B)",
        "BLOCK* addStoredBlock: blockMap updated: {0} is added to {1} (size={2})",
        "BLOCK* BlockManager.addStoredBlock: {0} now holds {1}, {2} bytes",
        "op=ADD_STORED_BLOCK node={0} block={1} bytes={2} blockMap=updated",
        "Registered replica of {1} on datanode {0} with length {2}",
        "Location table now lists {0} as a holder of {1} [{2} B]",
    ),
    r"PacketResponder (\d+) for block (\S+) terminating": (
        "PacketResponder {0} for block {1} exiting",
        "The packet responder {0} of {1} has finished and will stop",
        "event=packet_responder_terminate responder={0} block={1}",
        "responder {0} {1} done",
        "Ack thread {0} for {1} ended",
        "PacketResponder: {1}, type=LAST_IN_PIPELINE, downstreams={0} terminating",
        "PacketResponder {0} fuer Block {1} wird beendet",
        "[pipeline] closing responder {0} for {1}",
        "PacketResponder {0} for block {1} is terminating",
        "PacketResponder: {1}, downstreams={0} exiting",
        "op=PACKET_RESPONDER status=terminated index={0} block={1}",
        "Ack responder #{0} of {1} finished and is shutting down",
        "No more acknowledgements to relay for {1}; worker {0} done",
    ),
    r"Received block (\S+) of size (\d+) from (\S+)": (
        "Received replica {0} of size {1} from {2}",
        "Got all {1} bytes of block {0} from {2}",
        "event=block_received block={0} size={1} from={2}",
        "received {0} {1} bytes {2}",
        "Write of {0} complete: {1} bytes came from {2}",
        "src: {2}, bytes: {1}, op: HDFS_WRITE, blockid: {0}",
        "Block {0} mit {1} Bytes von {2} empfangen",
        "[ingest] {0} landed, {1} B from {2}",
        "Received block {0} with size {1} from /{2}",
        "Finished receiving replica {0} ({1} bytes) from /{2}",
        "op=WRITE_BLOCK status=received block={0} bytes={1} src={2}",
        "Stored {1} bytes of {0} sent by peer {2}",
        "Upload from {2} complete: {0} finalized at {1} B",
    ),
    r"Deleting block (\S+) file (\S+)": (
        "Deleted block {0} file {1}",
        "Erasing the file {1}, which held block {0}",
        "event=block_file_delete block={0} file={1}",
        "rm {0} {1}",
        "Purged replica {0} at {1}",
        "Scheduling {0} replica for deletion, file {1}",
        "Loesche Block {0} Datei {1}",
        "[gc] unlinking {1} for {0}",
        "Deleting block {0} at file {1}",
        "Removing replica {0}, path {1}",
        "op=DELETE_BLOCK block={0} file={1}",
        "Scheduled local file {1} of {0} for asynchronous removal",
        "Reclaiming disk space: unlinked {1} ({0})",
    ),
    r"BLOCK\* NameSystem.delete: (\S+) is added to invalidSet of (\S+)": (
        "BLOCK* BlockManager.delete: {0} is added to invalidSet of {1}",
        "Block {0} is marked for invalidation on {1} after a delete",
        "event=added_to_invalid_set block={0} node={1}",
        "invalidate {0} on {1}",
        "Queued {0} for removal from {1}",
        "BLOCK* InvalidateBlocks: add {0} to {1}",
        "Block {0} auf {1} zum Loeschen vorgemerkt",
        "[gc] {0} no longer needed on {1}",
        "BLOCK* delete: {0} is added to invalidSet of {1}",
        "BLOCK* InvalidateBlocks: add {0} to {1}",
        "op=INVALIDATE block={0} node={1} queue=invalidSet",
        "Marked {0} for deletion on datanode {1}",
        "{1} will be told to drop its copy of {0} at the next heartbeat",
    ),
    r"BLOCK\* NameSystem.allocateBlock: (\S+) (\S+)": (
        "BLOCK* BlockManager.allocateBlock: {0} {1}",
        "The name system has allocated a new block {1} for {0}",
        "event=block_allocate path={0} block={1}",
        "alloc {1} {0}",
        "Reserved {1} for the file {0}",
        "BLOCK* allocate {1}, replicas pending for {0}",
        "Neuer Block {1} fuer {0} angelegt",
        "[catalog] new id {1} assigned to {0}",
        "BLOCK* allocateBlock: {0} {1}",
        "BLOCK* allocate {1} for {0}",
        "op=ALLOCATE_BLOCK path={0} block={1}",
        "Assigned new block {1} to file {0}",
        "File {0} grows by one chunk, id {1}",
    ),
    r"(\S+) Served block (\S+) to (\S+)": (
        "{0} Sent block {1} to {2}",
        "Client {2} has read block {1} from {0}",
        "event=block_served node={0} block={1} client={2}",
        "{0} served {1} {2}",
        "{0} streamed {1} to the reader at {2}",
        "src: {0}, dest: {2}, op: HDFS_READ, blockid: {1}",
        "{0} hat Block {1} an {2} geliefert",
        "[read] {0} handed {1} to {2}",
        "{0} Served block {1} to client /{2}",
        "{0} Sent replica {1} to /{2}",
        "op=READ_BLOCK status=served node={0} block={1} client={2}",
        "Read of {1} by client {2} completed on {0}",
        "Download finished: {2} fetched {1} via {0}",
    ),
    r"(\S+):Got exception while serving (\S+) to (\S+)": (
        "{0}:Got exception while sending {1} to {2}",
        "An exception occurred on {0} as it was serving block {1} to {2}",
        "event=serve_exception node={0} block={1} client={2}",
        "{0} exception serving {1} {2}",
        "{0}: error while streaming {1} to {2}",
        "{0}: Ignoring exception while serving {1} to {2}",
        "{0}: Ausnahme beim Liefern von {1} an {2}",
        "[read] {0} could not finish sending {1} to {2}",
        "{0}:Got an exception while serving {1} to /{2}:",
        "{0}: Exception while sending replica {1} to /{2}",
        "op=READ_BLOCK status=exception node={0} block={1} client={2}",
        "Read of {1} by client {2} failed on {0}",
        "Download interrupted: error streaming {1} from {0} to {2}",
    ),
    r"Verification succeeded for (\S+)": (
        "Verification completed for {0}",
        "Block {0} was verified and is intact",
        "event=verification_ok block={0}",
        "verified {0}",
        "Checksum of {0} is correct",
        "VolumeScanner: scanned {0} without errors",
        "Pruefung von {0} erfolgreich",
        "[scan] {0} looks fine",
        "Verification succeeded for block {0}",
        "Successfully verified replica {0}",
        "op=VERIFY_BLOCK status=succeeded block={0}",
        "Checksum scan of {0} passed",
        "Periodic integrity check found no problems in {0}",
    ),
}


def reworded(log, release):
    for line in log.read_text(encoding="utf-8").splitlines():
        header, message = line.split(": ", 1)
        for pattern, wordings in WORDINGS.items():
            if match := re.fullmatch(pattern, message):
                message = wordings[release].format(*match.groups())
        yield f"{header}: {message}\n"


def run(folder, workshop, _saved):
    pack, scores = PACKS[0], []
    (model, config), labels = pack.open(folder, workshop), Labels.read(folder / pack.labels)
    for release in range(min(map(len, WORDINGS.values()))):
        log = written(workshop.folder / "reworded.log", reworded(folder / pack.test, release))
        row = evaluate([log], model, config, labels, prevalence=pack.prevalence)[0]
        scores.append((f"{row['f1']:.3f}", f"{row['recall']:.3f}", row["false_alerts"]))
    common.print_table(["HDFS reworded, F1", "recall", "false alerts"], scores)
